"""A look into each kind of datastore from behind Planeyard's back."""

import asyncio
import json
import signal
from base64 import b64decode
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any

import nats
import pymysql

from planeyard_core.datastores.connection import StoreAccess, access_of, inline_values
from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.models.base import Document
from planeyard_sandbox.shell import run
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.stores.mysql import Mysql
from planeyard_sandbox.stores.nats import Nats
from planeyard_sandbox.stores.postgresql import Postgresql
from planeyard_sandbox.supervisor.process import Program
from planeyard_worker.tls import tls_context
from tests.support.waiting import until


def access_to(spec: Document) -> StoreAccess:
    parsed = DataStoreSpec.parse(spec)
    return access_of(parsed, inline_values(parsed))


def query(store: Store, statement: str, database: str | None = None) -> list[tuple[Any, ...]]:
    if isinstance(store, Postgresql):
        with store.superuser(database or "postgres") as connection:
            result = connection.execute(statement.encode())
            return result.fetchall() if result.description else []
    mysql = pymysql.connect(host=store.host, port=store.port, user="keeper", password=store.password, database=database)
    with closing(mysql), mysql.cursor() as cursor:
        cursor.execute(statement)
        mysql.commit()
        return list(cursor.fetchall())


def names_in(store: Store) -> set[str]:
    """Of every database, prefix, bucket, folder, role and login."""
    if isinstance(store, Etcd):
        keys = run(*store.etcdctl(), "get", "--prefix", "--keys-only", "/", env={}).split()
        logins = (name for kind in ("user", "role") for name in run(*store.etcdctl(), kind, "list", env={}).split())
        return {*(key.split("/")[1] for key in keys), *logins}
    if isinstance(store, Postgresql):
        return {name for (name,) in query(store, "SELECT datname FROM pg_database UNION SELECT rolname FROM pg_roles")}
    if isinstance(store, Mysql):
        return {
            name for listing in ("SHOW DATABASES", "SELECT User FROM mysql.user") for (name,) in query(store, listing)
        }
    if isinstance(store, Nats):
        return asyncio.run(_buckets(access_to(store.spec())))
    return {folder.name for folder in store.folder.glob("*/*")}


def raw_data(store: Store, name: str, pod_uid: str) -> bytes:
    """Every value of one tenant, as the server has it."""
    if isinstance(store, Etcd):
        listing = json.loads(run(*store.etcdctl(), "get", "--prefix", f"/{name}/", "--write-out=json", env={}))
        return b"".join(b64decode(entry["value"]) for entry in listing["kvs"])
    if isinstance(store, Postgresql | Mysql):
        return b"".join(value or b"" for (value,) in query(store, "SELECT value FROM kine", name))
    if isinstance(store, Nats):
        # The bucket's values are in a compressed format of kine's own, so they are read through it.
        socket = f"/var/lib/kubelet/pods/{pod_uid}/volumes/kubernetes.io~empty-dir/kine-uds/kine"
        argv = ["etcdctl", f"--endpoints=unix://{socket}", "get", "--prefix", "/registry/"]
        store.control.run(Program(f"read-{name}", argv, store.env, once=True))
        return store.sandbox.log_file(f"read-{name}").read_bytes()
    return b"".join(file.read_bytes() for file in store.folder.glob(f"*/{name}/kine.db*"))


@contextmanager
def requiring_client_certificates(store: Postgresql, users: str) -> Iterator[None]:
    rules = store.folder / "hba.conf"
    usual = rules.read_text()

    def load(text: str) -> None:
        ((loaded_at,),) = query(store, "SELECT pg_conf_load_time()")
        rules.write_text(text)
        query(store, "SELECT pg_reload_conf()")
        until(lambda: query(store, "SELECT pg_conf_load_time()") != [(loaded_at,)], "the rules are loaded")

    load(f"hostssl all {users} all scram-sha-256 clientcert=verify-ca\nhostnossl all {users} all reject\n{usual}")
    try:
        yield
    finally:
        load(usual)


async def _buckets(access: StoreAccess) -> set[str]:
    tls = tls_context(access.ca_bundle, None)
    client = await nats.connect(
        f"nats://{access.endpoints[0]}", user=access.username, password=access.password, tls=tls
    )
    streams = await client.jsm().streams_info()
    await client.close()
    return {str(stream.config.name).removeprefix("KV_") for stream in streams}


@contextmanager
def outage_of(store: Store) -> Iterator[None]:
    store.control.stop(store.daemon, signal.SIGINT, grace_seconds=1)
    yield
    store.start(nullcontext)

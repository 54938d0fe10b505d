"""A throwaway sandbox, and the handles on its parts that an operator would have."""

import json
import os
import re
import signal
import subprocess
import tempfile
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psycopg
import redis
import yaml

from planeyard_core.models.resource import TENANT_LABEL
from planeyard_core.models.rules.common import version_numbers
from planeyard_core.pki.certificates import KeyPair
from planeyard_core.settings import WorkerSettings
from planeyard_sandbox import images, lifecycle
from planeyard_sandbox.control import Control
from planeyard_sandbox.daemons import daemons
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.programs import KUBERNETES_VERSION, Programs
from planeyard_sandbox.shell import attempt, run
from planeyard_sandbox.stores import ADDABLE
from planeyard_sandbox.stores.adding import register
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.workers.adding import remove_node
from planeyard_sandbox.workers.addon_images import server_image
from planeyard_worker.datastores.tls import tls_context
from planeyard_worker.reconciler.draining import Port, api_server_port
from planeyard_worker.reconciler.rollout import pod_state
from tests.support.mariadb import Mariadb
from tests.support.rest import Json, Rest
from tests.support.waiting import until

MINOR = version_numbers(KUBERNETES_VERSION)[1]


def command_lines() -> Iterator[str]:
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield file.read_bytes().decode(errors="replace")


class Kubectl:
    def __init__(self, kubeconfig: Path, cache: Path, *flags: str) -> None:
        self.kubeconfig = kubeconfig
        self.command = [Programs.locate()["kubectl"], f"--kubeconfig={kubeconfig}", f"--cache-dir={cache}", *flags]

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        return run(*self.command, *arguments, stdin=stdin, env={}, seconds=120)

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return attempt(*self.command, "--request-timeout=5s", *arguments, env={})

    def apply(self, *manifests: Json) -> None:
        self("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))

    def patch(self, name: str, patch: Json, *flags: str) -> None:
        self("patch", name, "--type=merge", f"--patch={json.dumps(patch)}", *flags)

    def names(self, *arguments: str) -> set[str]:
        return {item["metadata"]["name"] for item in self.items(*arguments)}

    def works(self, *arguments: str) -> bool:
        return self.attempt(*arguments).returncode == 0

    def get(self, *arguments: str) -> Json:
        """Empty if there is no such object."""
        found: Json = json.loads(self("get", *arguments, "--output=json", "--ignore-not-found") or "{}")
        return found

    def items(self, *arguments: str) -> list[Json]:
        """Without pods that are being removed and serve no more, which a rollout does not wait for."""
        return [item for item in self.every_item(*arguments) if not _has_left(item)]

    def every_item(self, *arguments: str) -> list[Json]:
        return list(self.get(*arguments).get("items", []))


def _has_left(item: Json) -> bool:
    if item["kind"] != "Pod" or not (state := pod_state(item)).leaving:
        return False
    return state.ended or (TENANT_LABEL in item["metadata"].get("labels", {}) and api_server_port(item) != Port.OPEN)


class Installation:
    def __init__(self, sandbox: Sandbox, scratch: Path) -> None:
        self.sandbox = sandbox
        self.scratch = scratch
        self.programs = Programs.locate()
        self.control = Control(sandbox)
        self.api = Rest(sandbox.url, sandbox.state.token)
        self.kubectl = Kubectl(sandbox.kubeconfig, scratch / "cache")

    def kubectl_with(self, kubeconfig: str) -> Kubectl:
        with tempfile.NamedTemporaryFile("w", dir=self.scratch, delete=False) as file:
            file.write(kubeconfig)
        return Kubectl(Path(file.name), self.scratch / "cache")

    def client_with(self, kubeconfig: str, *, impatient: bool = True) -> httpx.Client:
        config = yaml.safe_load(kubeconfig)
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        login = KeyPair(*(b64decode(user[f"client-{part}-data"]).decode() for part in ("certificate", "key")))
        tls = tls_context(b64decode(cluster["certificate-authority-data"]).decode(), login)
        # A connection that starts before kube-proxy has its rules never completes, so give up on it quickly.
        timeout = httpx.Timeout(30, connect=0.2 if impatient else 10)
        return httpx.Client(base_url=cluster["server"], verify=tls or True, timeout=timeout, trust_env=False)

    def client(self, tenant: Json) -> httpx.Client:
        return self.client_with(self.api.credential(tenant)["kubeconfig"], impatient=False)

    def inside(self, tenant: Json, **credential: Any) -> Kubectl:
        return self.kubectl_with(self.api.credential(tenant, **credential)["kubeconfig"])

    def beside(self, tenant: Json) -> Kubectl:
        """In the tenant's namespace on the management cluster."""
        return self.within(tenant["status"]["namespace"])

    def within(self, namespace: str) -> Kubectl:
        return Kubectl(self.sandbox.kubeconfig, self.scratch / "cache", f"--namespace={namespace}")

    def secrets(self, tenant: Json) -> dict[str, dict[str, str]]:
        return {
            secret["metadata"]["name"].removeprefix(f"{tenant['name']}-"): {
                key: b64decode(value).decode() for key, value in secret.get("data", {}).items()
            }
            for secret in self.beside(tenant).items("secrets")
        }

    def storage_name(self, tenant: Json) -> str:
        return str(self.sql("SELECT storage_name FROM tenants WHERE id = %s", tenant["id"])[0][0])

    def make_passes(self, tenant: Json, count: int) -> None:
        """Returns when that many passes have begun and ended."""
        for _ in range(count):
            self.sql("UPDATE work SET due_at = now() WHERE subject_id = %s", tenant["id"])
            resting = "SELECT 1 FROM work WHERE subject_id = %s AND due_at > now() AND lease_until IS NULL"
            until(partial(self.sql, resting, tenant["id"]), "the pass ends")

    def writes_of_idle_passes(self, tenant: Json) -> list[Json]:
        """What two passes write, once the tenant has come to rest."""
        self.make_passes(tenant, 1)
        seen = len(self.writes_to_cluster())
        self.make_passes(tenant, 2)
        subjects = (write["objectRef"] for write in self.writes_to_cluster()[seen:])
        return [subject for subject in subjects if subject.get("namespace") == tenant["status"]["namespace"]]

    def end_leases(self) -> None:
        """Of a worker that has been killed, which spares a test the 15 s that they would last."""
        self.sql("UPDATE work SET lease_until = now() WHERE lease_until > now()")

    def run_out_of_time(self, tenant: Json) -> None:
        """Ages its operation, and the stage of its move, by the deadline. A short one would race the pods."""
        # A pass that is under way would give the reason that it found before.
        self.make_passes(tenant, 1)
        ago = timedelta(seconds=WorkerSettings.model_fields["operation_deadline_seconds"].default)
        self.sql("UPDATE operations SET deadline_at = deadline_at - %s WHERE id = %s", ago, tenant["operation"]["id"])
        its_move = "id = (SELECT transfer_id FROM tenants WHERE id = %s)"
        self.sql(f"UPDATE transfers SET stage_since = now() - %s WHERE {its_move}", ago, tenant["id"])
        self.make_passes(tenant, 1)

    def pid_of(self, name: str) -> int:
        """Of one of Planeyard's processes, as the host sees it."""
        command, mark = f"serve\0{name}\0".encode(), f"PLANEYARD_DATABASE_URL={self.sandbox.database_url()}\0".encode()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cmdline").read_bytes().endswith(command) and mark in (process / "environ").read_bytes():
                    return int(process.name)
        raise LookupError(f"the {name} does not run")

    def start(self, name: str, **settings: str) -> None:
        program = daemons(self.sandbox, self.programs)[name]
        self.control.start(replace(program, env=program.env | settings))

    @contextmanager
    def stopped(self, *names: str) -> Iterator[None]:
        for name in names:
            self.control.stop(name, grace_seconds=3)
        try:
            yield
        finally:
            for name in names:
                self.start(name)

    @contextmanager
    def restarted_with(self, name: str, **settings: str) -> Iterator[None]:
        with self.stopped(name):
            self.start(name, **settings)
            try:
                yield
            finally:
                self.control.stop(name)

    def sql(self, statement: str, *parameters: object, database: str = "planeyard") -> list[tuple[Any, ...]]:
        with psycopg.connect(self.sandbox.database_url(database), autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def keep_placement_on_etcd(self) -> None:
        self.sql("UPDATE plans SET data_stores = %s", json.dumps([Etcd.name]))

    def store(self, name: str) -> Store:
        """Started and registered on first use. Only a tenant that names it goes there."""
        if name == Mariadb.name:
            self.store("mysql")
            mariadb = Mariadb(self.sandbox, self.programs)
            mariadb.start(nullcontext)
            register(mariadb)
            return mariadb
        if name != Etcd.name and name not in self.sandbox.state.datastores:
            self.keep_placement_on_etcd()
            lifecycle.add_datastore(self.sandbox, name, nullcontext)
        return ADDABLE.get(name, Etcd)(self.sandbox, self.programs)

    def forget_own_stores(self) -> bool:
        """Those of `own_store`, which each use connections. False if one stays, since its tenants are still leaving."""
        names = (store["name"] for store in self.api.get("/datastores").json()["items"])
        answers = [self.api.delete(f"/datastores/{name}") for name in names if re.fullmatch(r"t\w{6}-store-\d+", name)]
        return all(answer.is_success for answer in answers)

    @contextmanager
    def outage_of(self, store: Store) -> Iterator[None]:
        self.control.stop(store.daemon, signal.SIGINT, grace_seconds=5)
        try:
            yield
        finally:
            store.start(nullcontext)

    def offer_version(self, version: str) -> None:
        """With images of that release's real programs."""
        programs, busybox = self.programs, self.programs.system / "bin/busybox"
        kubernetes, recipe = programs.kubernetes(version), (version, images.RECIPE_REVISION)
        folder = programs.cached("images", recipe, lambda target: images.assemble(target, version, kubernetes, busybox))
        self.control.import_images(folder, {"PATH": programs.path})
        assert self.api.post("/versions", json={"name": version}).status_code in (201, 409)

    def compile_konnectivity(self) -> None:
        """Ahead of the sandbox, which would do it while the tenant's operation waits."""
        server_image(self.programs, MINOR, nullcontext)

    def remove_nodes(self) -> None:
        for worker in Sandbox(self.sandbox.name, self.sandbox.folder).state.workers:
            remove_node(self.sandbox, worker.name)

    def etcd(self, *arguments: str) -> str:
        return run(*Etcd(self.sandbox, self.programs).etcdctl(), *arguments, env={})

    def flush_broker(self) -> None:
        with redis.Redis.from_url(self.sandbox.redis_url) as client:
            client.flushall()

    def writes_to_cluster(self) -> list[Json]:
        """Every write that Planeyard has sent to the management cluster, from the audit log."""
        lines = (self.sandbox.node_folder / "audit.log").read_text().split("\n")
        return [json.loads(line) for line in lines[:-1]]


@contextmanager
def throwaway_installation(purpose: str) -> Iterator[Installation]:
    sandbox = Sandbox.named(f"{purpose}-{os.getpid()}")
    try:
        lifecycle.up(sandbox, nullcontext)
        with tempfile.TemporaryDirectory() as scratch:
            installation = Installation(sandbox, Path(scratch))
            yield installation
    finally:
        if os.environ.get("KEEP_SANDBOX"):
            print(f"Kept. Erase it with: planeyard down --wipe --name {sandbox.name}")
        else:
            lifecycle.down(sandbox, wipe=True)

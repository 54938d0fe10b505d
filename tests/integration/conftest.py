"""These tests share the sandbox's PostgreSQL server, but have databases of their own, which no worker reads."""

import asyncio
import os
import ssl
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from uuid import uuid4

import httpx
import pytest
from sqlalchemy import text

from planeyard_core.models.backup import Original
from planeyard_core.models.catalog import Catalog
from planeyard_core.services import Services
from planeyard_core.services.api_keys import add_admin_key
from planeyard_core.services.catalog import seed
from planeyard_core.store.database import Database
from planeyard_core.store.schema import migrate
from planeyard_core.store.vault import ORIGINAL, Vault, new_master_key
from planeyard_sandbox.lifecycle import free_port
from tests.support.grpc_client import Rpc
from tests.support.rest import NO_TLS, Rest
from tests.support.waiting import until


@dataclass
class Store:
    name: str
    url: str
    master_key: str
    database: Database

    @property
    def vault(self):
        return Vault(self.master_key)

    @property
    def services(self):
        return Services(self.database, self.vault)

    @cached_property
    def key(self):
        return add_admin_key(self.database, "test")

    @cached_property
    def admin(self):
        return self.caller(self.key)

    def caller(self, key):
        return asyncio.run(self.services.api_keys.authenticate(f"Bearer {key}"))

    @property
    def environment(self):
        return os.environ | {"PLANEYARD_DATABASE_URL": self.url, "PLANEYARD_MASTER_KEYS": self.master_key}

    def pass_checks(self):
        """Leaves the datastores as a worker's check would, since no worker reads this database."""
        self.sql("UPDATE datastores SET ready = true")
        self.sql("UPDATE work SET due_at = NULL WHERE kind = 'datastore'")

    def pass_for_ready(self, tenant):
        """As a worker would leave the tenant."""
        version = tenant["effectiveSpec"]["kubernetes"]["version"]
        ready = "UPDATE tenants SET phase = 'Ready', first_ready_at = now(), running_version = :version WHERE id = :id"
        self.sql(ready, version=version, id=tenant["id"])
        return tenant

    def pass_for_taken(self, backup, tenant):
        """As a worker would leave the backup."""
        facts = {"plan": tenant["plan"], "spec": tenant["spec"], "effective_spec": tenant["effectiveSpec"]}
        original = Original(**facts, files={}, pod_security=None, storage_quota="5Gi", encryption_keys=("old-key",))
        self.sql(
            "UPDATE backups SET state = 'ready', version = :version, master_key_id = :key, sealed_original = :sealed "
            "WHERE id = :id",
            version=tenant["effectiveSpec"]["kubernetes"]["version"],
            key=self.vault.key_ids[0],
            sealed=self.vault.seal(ORIGINAL, backup["id"], original),
            id=backup["id"],
        )
        return backup

    def sql(self, statement, **parameters):
        with self.database.transaction() as session:
            result = session.execute(text(statement), parameters)
            return result.all() if result.returns_rows else None


@dataclass
class Server:
    store: Store
    url: str
    grpc_address: str
    token: str
    process: subprocess.Popen
    log: object


@contextmanager
def new_store(installation):
    name = f"test_{uuid4().hex}"
    installation.sql(f"CREATE DATABASE {name}")
    url = installation.sandbox.database_url(name)
    store = Store(name, url, new_master_key(), Database(url))
    yield store
    store.database.close()
    installation.sql(f"DROP DATABASE {name} WITH (FORCE)")


def fill(store, catalog):
    migrate(store.database)
    seed(store.database, store.vault, Catalog.parse(catalog))
    store.pass_checks()
    return store


@pytest.fixture(scope="session")
def catalog(installation):
    etcd = installation.store("etcd").spec()
    return {
        "projects": ["default", "other"],
        "versions": ["v1.33.4", "v1.34.3", "v1.35.0"],
        "dataStores": [{"name": n, "spec": etcd} for n in ("etcd", "spare")],
        "backupUrl": "file:///nowhere",
        "plans": [
            {
                "name": "standard",
                "default": True,
                "dataStores": ["etcd"],
                "spec": {"controlPlane": {"deployment": {"replicas": 1}}},
            },
            {"name": "large", "spec": {"controlPlane": {"deployment": {"replicas": 3}}, "dataStore": "spare"}},
            {
                "name": "complete",
                "dataStores": ["etcd"],
                "spec": {"addons": {"coreDNS": {}, "kubeProxy": {"configuration": {"mode": "nftables"}}}},
            },
            {
                "name": "tooled",
                "podSecurity": "baseline",
                "files": {
                    "configMaps": {"shared": {"data": {"a": "1"}}},
                    "secrets": {"key": {"stringData": {"k": "v"}}},
                },
                "spec": {"controlPlane": {"ingress": {"hostname": "{id}.example.test"}}},
            },
        ],
    }


@pytest.fixture
def empty_store(installation):
    with new_store(installation) as store:
        yield store


@pytest.fixture
def store(empty_store, catalog):
    return fill(empty_store, catalog)


@contextmanager
def new_server(installation, catalog, folder, **settings):
    """The real API process, with no Redis, no worker and no cluster."""
    with new_store(installation) as store:
        fill(store, catalog)
        http_port, grpc_port = free_port(), free_port()
        ports = {"PLANEYARD_HTTP_PORT": str(http_port), "PLANEYARD_GRPC_PORT": str(grpc_port)}
        ca = settings.get("PLANEYARD_TLS_CERT_FILE")
        tls = ssl.create_default_context(cafile=ca) if ca else NO_TLS
        log, url = folder / "log", f"{'https' if ca else 'http'}://127.0.0.1:{http_port}"
        with log.open("w") as output:
            command = [sys.executable, "-m", "planeyard_cli", "serve", "api"]
            process = subprocess.Popen(command, env=store.environment | ports | settings, stdout=output, stderr=output)

        def answers():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return httpx.get(f"{url}/readyz", verify=tls, trust_env=False).is_success

        try:
            until(answers, "the API answers")
            yield Server(store, url, f"127.0.0.1:{grpc_port}", store.key, process, log)
        finally:
            process.terminate()
            process.wait(30)
    assert '"level": "error"' not in log.read_text()


@pytest.fixture(scope="module")
def server(installation, catalog, tmp_path_factory):
    """One for each file: which files share a process varies from run to run, and their rows would fill its pages."""
    with new_server(installation, catalog, tmp_path_factory.mktemp("api")) as started:
        yield started


@pytest.fixture
def api(server):
    with Rest(server.url, server.token) as client:
        yield client


@pytest.fixture
def rpc(server):
    client = Rpc(server.grpc_address, server.token)
    with client.channel:
        yield client


@pytest.fixture
def name():
    return f"t-{uuid4().hex[:12]}"


@pytest.fixture
def project(api, name):
    return api.make("projects", name=name)["name"]


@pytest.fixture
def member(api, project):
    with api.with_key("member", project) as client:
        yield client

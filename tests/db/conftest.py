"""The API, the command and the dashboard on a bare PostgreSQL. No worker reads these databases."""

import pytest

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.stores.base import inline_pair
from tests.support.clients.grpc_client import Rpc
from tests.support.clients.rest import Rest
from tests.support.servers.database import fill, new_store
from tests.support.servers.processes import api_process


@pytest.fixture(scope="session")
def catalog():
    ca = new_ca("etcd", utc_now())
    root = issue(ca, Subject("root"), utc_now())
    tls = {"certificateAuthority": inline_pair(ca), "clientCertificate": inline_pair(root)}
    etcd = {"driver": "etcd", "endpoints": ["etcd.example.test:2379"], "tlsConfig": tls}
    return {
        "projects": ["default", "other"],
        "versions": ["v1.33.4", "v1.34.3", "v1.35.0"],
        "dataStores": [{"name": n, "spec": etcd} for n in ("etcd", "spare")],
        "backupUrl": "file:///nowhere",
        "plans": [
            {
                "name": "standard",
                "default": True,
                "backupSchedule": None,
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


@pytest.fixture(scope="session")
def template(postgres, catalog):
    with new_store(postgres) as store:
        yield fill(store, catalog)


@pytest.fixture
def empty_store(postgres):
    with new_store(postgres) as store:
        yield store


@pytest.fixture
def store(postgres, template):
    with new_store(postgres, template) as store:
        yield store


@pytest.fixture(scope="module")
def server(postgres, template, tmp_path_factory):
    """The real API process, one for each file. Its tests keep apart by using names and projects of their own."""
    with new_store(postgres, template) as store, api_process(store, tmp_path_factory.mktemp("api")) as started:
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
def project(api, name):
    return api.make("projects", name=name)["name"]


@pytest.fixture
def member(api, project):
    with api.with_key("member", project) as client:
        yield client

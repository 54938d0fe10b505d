import json
import socket
import subprocess
from base64 import b64decode

import pytest

from planeyard_core.pki.certificates import KeyPair, Subject, issue
from planeyard_core.store.database import utc_now
from planeyard_sandbox.lifecycle import free_port
from planeyard_sandbox.node_pki import etcd_access
from planeyard_worker.datastores.errors import DataStoreError
from planeyard_worker.datastores.etcd import EtcdStore
from tests.support.waiting import until


def hold():
    pass


@pytest.fixture
def access(installation):
    return etcd_access(installation.sandbox)


@pytest.fixture
def endpoint(installation):
    return f"{installation.sandbox.addresses.node}:2379"


def login_for(access, name):
    return issue(KeyPair(access.ca_certificate, access.ca_private_key), Subject(name), utc_now())


def stored(installation, prefix):
    found = json.loads(installation.etcd("get", "--prefix", prefix, "--write-out=json")).get("kvs", [])
    return {b64decode(entry["key"]).decode(): entry for entry in found}


def test_deleting_one_tenant_leaves_neighbours_with_similar_prefixes_whole(installation, access, endpoint):
    store, names = EtcdStore([endpoint], access), ("t1", "t10", "t2", "t1-a")
    for name in names:
        store.provision(name, hold)
        for key in ("a", "pods/x", "~"):
            installation.etcd("put", f"/{name}/{key}", f"{name} {key}")

    def neighbours():
        return [
            (stored(installation, f"/{n}/"), installation.etcd("role", "get", n), installation.etcd("user", "get", n))
            for n in names[1:]
        ]

    before = neighbours()
    store.erase("t1", hold)
    store.erase("t1", hold)

    assert stored(installation, "/t1/") == {}
    assert "t1" not in installation.etcd("user", "list").split() + installation.etcd("role", "list").split()
    assert neighbours() == before
    assert [len(keys) for keys, _, _ in before] == [3, 3, 3]
    for name in names[1:]:
        store.erase(name, hold)


def test_a_half_made_login_is_finished(installation, access, endpoint, name):
    store = EtcdStore([endpoint], access)
    installation.etcd("role", "add", name)
    installation.etcd("user", "add", name, "--no-password")
    with pytest.raises(DataStoreError, match="permission denied"):
        store.require_confined(name, login_for(access, name))

    store.provision(name, hold)

    store.require_confined(name, login_for(access, name))
    store.erase(name, hold)


def test_a_member_that_is_down_is_passed_over(installation, access, endpoint, name):
    store = EtcdStore([f"127.0.0.1:{free_port()}", endpoint], access)

    store.provision(name, hold)

    assert name in installation.etcd("user", "list").split()
    store.erase(name, hold)


def test_a_store_that_accepts_and_never_answers_times_out_with_a_reason(access, name):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DataStoreError) as failure:
        EtcdStore([f"127.0.0.1:{silent.getsockname()[1]}"], access).provision(name, hold)

    assert failure.value.reason == "DataStoreUnreachable"


def test_an_etcd_with_authentication_off_is_refused(installation, access, tmp_path, name):
    server = issue(
        KeyPair(access.ca_certificate, access.ca_private_key), Subject("etcd", None, ("127.0.0.1",)), utc_now()
    )
    (tmp_path / "crt").write_text(server.certificate)
    (tmp_path / "key").write_text(server.private_key)
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--{kind}-client-urls=https://{address}" for kind in ("listen", "advertise")]
    flags += [f"--listen-peer-urls=http://127.0.0.1:{free_port()}", "--cert-file=crt", "--key-file=key"]
    with (tmp_path / "log").open("w") as log:
        etcd = subprocess.Popen([installation.programs["etcd"], *flags], cwd=tmp_path, stderr=log, env={})
    try:
        until(lambda: "serving client requests" in (tmp_path / "log").read_text(), "etcd serves")
        store = EtcdStore([address], access)
        store.provision(name, hold)
        with pytest.raises(DataStoreError, match="auth enable"):
            store.require_confined(name, login_for(access, name))
    finally:
        etcd.kill()
        etcd.wait()

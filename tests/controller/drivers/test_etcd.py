import json
import random
from base64 import b64decode
from dataclasses import replace

import pytest

from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.etcd import api_pb2 as pb
from planeyard_worker.drivers.etcd.admin import EtcdAdmin
from planeyard_worker.drivers.etcd.connection import Connection
from tests.support.marks import further
from tests.support.servers.ports import reserve_port
from tests.support.servers.processes import Process
from tests.support.servers.stores import access_to
from tests.support.waiting import until


@pytest.fixture
def access(cluster):
    return access_to(cluster.store("etcd").spec())


def storage(access, name):
    return TenantStorage(name, name, certificate=issue(access.issuer, Subject(name), utc_now()))


def stored(cluster, prefix):
    found = json.loads(cluster.etcd("get", "--prefix", prefix, "--write-out=json")).get("kvs", [])
    return {b64decode(entry["key"]).decode(): entry for entry in found}


def test_deleting_one_tenant_leaves_neighbours_with_similar_prefixes_whole(cluster, access):
    store, names = EtcdAdmin(access), ("t1", "t10", "t2", "t1-a")
    for name in names:
        store.provision(storage(access, name))
        for key in ("a", "pods/x", "~"):
            cluster.etcd("put", f"/{name}/{key}", f"{name} {key}")

    def neighbours():
        return [
            (stored(cluster, f"/{n}/"), cluster.etcd("role", "get", n), cluster.etcd("user", "get", n))
            for n in names[1:]
        ]

    before = neighbours()
    store.erase(storage(access, "t1"))
    store.erase(storage(access, "t1"))

    assert stored(cluster, "/t1/") == {}
    assert "t1" not in cluster.etcd("user", "list").split() + cluster.etcd("role", "list").split()
    assert neighbours() == before
    assert [len(keys) for keys, _, _ in before] == [3, 3, 3]
    for name in names[1:]:
        store.erase(storage(access, name))


def test_a_tenant_is_measured_across_pages_and_without_its_neighbour(cluster, access, name):
    store, keys = EtcdAdmin(access), [f"/{name}/{number:02}" for number in range(40)]
    for key in (*keys, f"/{name}0/other"):
        cluster.etcd("put", key, "x" * 1000)

    assert store.measure(storage(access, name)) == sum(len(key) + 1000 for key in keys)
    cluster.etcd("del", "--prefix", f"/{name}")


def test_a_half_made_login_is_finished(cluster, access, name):
    store, tenant = EtcdAdmin(access), storage(access, name)
    cluster.etcd("role", "add", name)
    cluster.etcd("user", "add", name, "--no-password")
    with pytest.raises(DataStoreError, match="permission denied"):
        store.verify(tenant)

    store.provision(tenant)

    store.verify(tenant)
    store.erase(tenant)


def test_a_member_that_is_down_is_passed_over(cluster, access, name):
    store = EtcdAdmin(replace(access, endpoints=(f"127.0.0.1:{reserve_port()}", *access.endpoints)))

    store.provision(storage(access, name))

    assert name in cluster.etcd("user", "list").split()
    store.erase(storage(access, name))


def test_an_etcd_with_authentication_off_is_refused(cluster, access, tmp_path):
    server = issue(access.issuer, Subject("etcd", None, ("127.0.0.1",)), utc_now())
    (tmp_path / "crt").write_text(server.certificate)
    (tmp_path / "key").write_text(server.private_key)
    address = f"127.0.0.1:{reserve_port()}"
    flags = [f"--{kind}-client-urls=https://{address}" for kind in ("listen", "advertise")]
    flags += [f"--listen-peer-urls=http://127.0.0.1:{reserve_port()}", f"--data-dir={tmp_path}/data"]
    flags += [f"--cert-file={tmp_path}/crt", f"--key-file={tmp_path}/key"]
    etcd = Process([cluster.programs["etcd"], *flags], {}, tmp_path / "log")
    with etcd.running():
        until(lambda: "serving client requests" in etcd.log.read_text(), "etcd serves")
        with pytest.raises(DataStoreError, match="auth enable"):
            EtcdAdmin(replace(access, endpoints=(address,))).check()


@pytest.mark.parametrize("kind", ["etcd", *further("etcd36")])
def test_growth_agrees_with_reading_every_value_until_the_history_is_gone(cluster, name, kind):
    access, chance = access_to(cluster.store(kind).spec()), random.Random(1)
    store, etcd = EtcdAdmin(access), Connection(access.endpoints, access.ca_bundle, access.admin)
    names = [name, f"{name}0", f"{name}-quiet"]

    def change():
        key = f"/{chance.choice(names[:2])}/{chance.randrange(60):02}".encode()
        if chance.random() < 0.8:
            # Two of the largest make etcd send an answer in fragments.
            etcd.call("KV/Put", pb.Put(key=key, value=b"x" * chance.choice([0, 1, 900, 900, 900, 2**20])))
        else:
            etcd.call("KV/DeleteRange", pb.KeyRange(key=key, range_end=key[:-1] + b"~"))

    def sizes(revision):
        return {one: store.measure_at(TenantStorage(one, one), revision) for one in names}

    for changes in (60, 0, 1, 60):
        since = store.revision()
        for _ in range(changes):
            change()
        until_then = store.revision()
        change()
        before, after = sizes(since), sizes(until_then)
        assert store.growth(names, since, until_then) == {one: after[one] - before[one] for one in names}

    for compacted in (since + 1, until_then):
        store.compact(compacted)
        assert store.growth(names, since, until_then) == {}
    for one in names:
        store.erase(TenantStorage(one, one))
    etcd.close()

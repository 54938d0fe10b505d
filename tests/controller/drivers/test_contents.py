"""Reading and loading a tenant's objects, against each real server."""

import os
import secrets
import time
from contextlib import closing
from dataclasses import replace
from uuid import uuid4

import pytest

from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.shell import run
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.stores.postgresql import Postgresql
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.etcd import api_pb2 as pb
from planeyard_worker.drivers.etcd.connection import Connection
from planeyard_worker.drivers.etcd.keys import MAX_ADDED_REVISIONS
from planeyard_worker.drivers.records import ALWAYS_THERE, Record
from planeyard_worker.drivers.registry import new_admin
from tests.support.marks import further
from tests.support.servers.stores import access_to, query

SQL = ["postgresql", "mysql", *further("mariadb")]
ROW = "INSERT INTO kine (name, created, deleted, create_revision, prev_revision, lease, value) VALUES "


class OpenStorage:
    def __init__(self, store):
        access, name = access_to(store.spec()), f"c{uuid4().hex[:20]}"
        certificate = issue(access.issuer, Subject(name), utc_now()) if access.issuer else None
        self.store, self.driver = store, new_admin(access)
        self.storage = TenantStorage(name, name, "password", certificate)

    def load(self, records, above=0):
        self.driver.load(self.storage, records, above)

    def snapshot(self):
        return self.driver.snapshot(self.storage)

    def overwrite(self, key, value):
        if isinstance(self.store, Etcd):
            run(*self.store.etcdctl(), "put", f"/{self.storage.name}/{key}", value, env={})
        else:
            query(self.store, f"{ROW} ('/registry/{key}', 0, 0, 1, 1, 0, '{value}')", self.storage.name)

    def is_writable(self):
        """With the tenant's own login."""
        name = self.storage.name
        try:
            if isinstance(self.store, Etcd):
                access = access_to(self.store.spec())
                with closing(Connection(access.endpoints, access.ca_bundle, self.storage.certificate)) as etcd:
                    etcd.call("KV/DeleteRange", pb.KeyRange(key=f"/{name}/none".encode()))
            else:
                patience = () if isinstance(self.store, Postgresql) else (5,)
                with closing(self.driver._as_tenant(self.storage, *patience)) as connection:
                    connection.run(f"{ROW} ('/registry/new', 1, 0, 0, 0, 0, '')")
        except DataStoreError as error:
            return "denied" not in str(error)
        return True


@pytest.fixture
def place(cluster, request):
    made = OpenStorage(cluster.store(request.param))
    made.driver.provision(made.storage)
    yield made
    made.driver.erase(made.storage)


@pytest.mark.parametrize("place", ["etcd", *further("etcd36"), *SQL], indirect=True)
def test_what_is_loaded_reads_back_as_of_one_moment_with_its_expiry(place):
    lasting = [Record(ALWAYS_THERE, bytes(range(256))), Record(b"roles/a/50%_'\\", b"")]
    lasting += [Record(b"big/%d" % number, os.urandom(1_400_000)) for number in range(4)]
    lasting += [Record(b"many/%d" % number, b"first") for number in range(4500)]
    expiry = round(time.time()) + 600
    place.load([*lasting, Record(b"events/a/b", b"brief", expiry)])

    with place.snapshot() as snapshot:
        place.overwrite("many/999", "second")
        found = {record.key: record for record in snapshot.records}
    with place.snapshot() as later:
        changed = set(later.records) - set(found.values())

    assert -2 <= found.pop(b"events/a/b").expires_at - expiry <= 120
    assert set(found.values()) == set(lasting)
    assert {record for record in changed if not record.expires_at} == {Record(b"many/999", b"second")}
    assert later.revision > snapshot.revision


@pytest.mark.parametrize("place", SQL, indirect=True)
def test_kines_revisions_go_on_above_the_given_one_and_deleted_keys_stay_out(place):
    place.load([Record(ALWAYS_THERE, b"a"), Record(b"gone", b"b")], above=2**40)
    query(
        place.store,
        f"{ROW} ('/registry/gone', 0, 1, 1, 1, 0, 'b'), ('/registry/health', 1, 0, 0, 0, 0, '')",
        place.storage.name,
    )

    with place.snapshot() as snapshot:
        assert (snapshot.revision, list(snapshot.records)) == (2**40 + 5, [Record(ALWAYS_THERE, b"a")])


@pytest.mark.parametrize("place", ["etcd", "postgresql", "mysql"], indirect=True)
def test_empty_storage_is_never_taken_for_a_tenant_with_no_objects(place):
    place.load([])

    with pytest.raises(DataStoreError) as raised, place.snapshot():
        pass

    assert raised.value.reason == "StorageMissing"


@pytest.mark.parametrize("place", ["etcd"], indirect=True)
def test_etcds_revision_is_raised_only_a_short_way(place):
    start = place.driver.revision()

    assert place.driver.raise_revision(start + 100)
    assert not place.driver.raise_revision(start + 2 * MAX_ADDED_REVISIONS)

    assert start + 100 <= place.driver.revision() < start + MAX_ADDED_REVISIONS


@pytest.mark.parametrize("place", ["etcd", *SQL], indirect=True)
def test_a_login_that_is_held_back_reads_and_does_not_write_whatever_a_pass_does(place):
    driver, storage = place.driver, place.storage
    place.load([Record(ALWAYS_THERE, b"")])

    for writable in (False, True):
        driver.set_writable(storage, writable=writable)
        driver.provision(replace(storage, provisioned=True))
        driver.verify(storage)
        assert place.is_writable() == writable


@pytest.mark.parametrize("place", SQL, indirect=True)
def test_compacting_a_table_keeps_each_newest_version_and_gives_the_room_back(place):
    place.load([Record(ALWAYS_THERE, b""), Record(b"gone", b"1")])
    for number in range(24):
        value = f"{number:02}{secrets.token_hex(250_000)}"
        query(place.store, f"{ROW} ('/registry/large', 0, 0, 1, {number + 100}, 0, '{value}')", place.storage.name)
    query(place.store, f"{ROW} ('/registry/gone', 0, 1, 1, 1, 0, '')", place.storage.name)
    place.overwrite("last", "1")
    size = place.driver.sizes()[place.storage.name]

    place.driver.compact(place.storage)

    with place.snapshot() as snapshot:
        kept = {record.key: record.value[:2] for record in snapshot.records}
    assert kept == {ALWAYS_THERE: b"", b"large": b"23", b"last": b"1"}
    assert place.driver.sizes()[place.storage.name] < size - 6_000_000

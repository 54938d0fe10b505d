"""The drivers of the shared stores, each against its real server."""

import gc
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import psycopg
import pymysql
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from planeyard_core.datastores.tables import DATASTORE_ACCESS, DataStoreRow
from planeyard_core.models.merge import merge
from planeyard_core.pki.certificates import KeyPair, Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault, new_master_key
from planeyard_sandbox.node.pki import pair_of
from planeyard_sandbox.stores.base import inline_pair
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.drivers.records import Record
from planeyard_worker.drivers.registry import new_admin
from tests.support.marks import further
from tests.support.servers.stores import access_to, names_in, query, requiring_client_certificates
from tests.support.waiting import until

SQL = ["postgresql", "mysql", *further("mariadb")]
WITH_LOGINS = ["etcd", *further("etcd36"), *SQL]


def driver_for(access):
    return new_admin(access)


def storage(access, name, user=None):
    certificate = issue(access.issuer, Subject(user or name), utc_now()) if access.issuer else None
    return TenantStorage(name, user or name, f"password-of-{name}".replace("_", ""), certificate)


def session_of(store, tenant):
    login = {"database": tenant.name, "user": tenant.user, "password": tenant.password}
    return pymysql.connect(host=store.host, port=store.port, **login)


def has_ended(session):
    try:
        session.query("DO 1")
    except pymysql.OperationalError:
        return True
    return False


def failure(step):
    with pytest.raises(DataStoreError) as raised:
        step()
    return raised.value


@pytest.fixture
def store(cluster, request):
    return cluster.store(request.param)


@pytest.fixture
def access(store):
    return access_to(store.spec())


@pytest.mark.parametrize("store", WITH_LOGINS, indirect=True)
def test_awkward_names_are_made_and_dropped_exactly_and_each_login_reaches_only_its_own(store, access):
    driver, before = driver_for(access), names_in(store)
    tenants = [storage(access, name) for name in ("1st-team", "select", "MixedCase", "a_b", "axb", "x" * 32)]

    for tenant in tenants:
        assert driver.occupied(tenant) == []
        driver.provision(tenant)
        driver.provision(tenant)
        driver.verify(tenant)
        assert (len(driver.occupied(tenant)), driver.measure(tenant)) == (2, 0)

    assert names_in(store) - before == {tenant.name for tenant in tenants}
    for tenant, neighbour in pairwise(tenants):
        trespasser = replace(tenant, name=neighbour.name)
        assert "denied" in str(failure(lambda trespasser=trespasser: driver.verify(trespasser)))
    for tenant in (*tenants, tenants[0]):
        driver.erase(tenant)
    assert names_in(store) == before


@pytest.mark.parametrize("store", SQL, indirect=True)
def test_a_lost_login_comes_back_but_a_lost_database_is_not_replaced_by_an_empty_one(store, access, name):
    driver, tenant = driver_for(access), storage(access, name.replace("-", ""))
    driver.provision(tenant)
    tenant = replace(tenant, provisioned=True)
    if store.name == "postgresql":
        query(store, f"ALTER DATABASE {tenant.name} OWNER TO postgres")
    query(store, f"DROP USER {tenant.user}")

    driver.provision(tenant)

    assert len(driver.occupied(tenant)) == 2
    query(store, f"DROP DATABASE {tenant.name}")
    assert failure(lambda: driver.provision(tenant)).reason == "StorageMissing"
    driver.erase(tenant)


@pytest.mark.parametrize("store", ["etcd", "nats"], indirect=True)
def test_a_tenant_that_has_served_is_not_started_on_an_empty_store(store, access, name):
    driver, tenant = driver_for(access), replace(storage(access, name), provisioned=True, has_served=True)

    assert failure(lambda: driver.provision(tenant)).reason == "StorageMissing"
    assert driver.occupied(tenant) == []


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_an_admin_who_is_no_superuser_erases_a_tenant_that_holds_a_session(store, access, name):
    driver, tenant = driver_for(access), storage(access, name)
    assert query(store, f"SELECT rolsuper FROM pg_roles WHERE rolname = '{access.username}'") == [(False,)]
    driver.provision(tenant)
    held = psycopg.connect(host=store.host, port=store.port, dbname=name, user=name, password=tenant.password)
    held.execute("CREATE TABLE kine (id int)")

    driver.erase(tenant)

    assert name not in names_in(store)
    held.close()


@pytest.mark.parametrize("store", ["mysql", *further("mariadb")], indirect=True)
def test_an_open_transaction_does_not_keep_a_database(store, access, name):
    driver, tenant = driver_for(access), storage(access, name)
    driver.provision(tenant)
    held = session_of(store, tenant)
    for statement in ("CREATE TABLE kine (id int)", "INSERT INTO kine VALUES (1)"):
        held.cursor().execute(statement)

    driver.erase(tenant)

    assert name not in names_in(store)


@pytest.mark.parametrize("store", ["mysql", *further("mariadb")], indirect=True)
def test_sessions_are_ended_while_a_neighbours_statement_has_bytes_that_are_no_text(store, access, name):
    driver, tenant, neighbour = driver_for(access), storage(access, name), storage(access, f"{name}_b")
    for one in (tenant, neighbour):
        driver.provision(one)

    with session_of(store, neighbour) as other, ThreadPoolExecutor() as pool, session_of(store, neighbour) as lock:
        lock.query("DO GET_LOCK('held', 0)")
        waiting = pool.submit(other.query, b"DO _binary'\xcb\x01\xff', GET_LOCK('begun', 0), GET_LOCK('held', 90)")
        until(lambda: query(store, "SELECT IS_USED_LOCK('begun')")[0][0], "the statement has begun")
        for step in (
            lambda: driver.set_writable(tenant, writable=False),
            lambda: driver.set_writable(tenant, writable=True),
            lambda: driver.erase(tenant),
        ):
            session = session_of(store, tenant)
            step()
            assert has_ended(session)
        assert not waiting.done()

    driver.erase(neighbour)


@pytest.mark.parametrize("store", ["mysql", *further("mariadb")], indirect=True)
def test_a_hold_or_its_lifting_that_was_cut_off_ends_the_old_sessions_at_the_next_try_and_no_later_ones(
    store, access, name
):
    driver, tenant = driver_for(access), storage(access, name)
    driver.provision(tenant)

    def cut_off(writable):
        def renew():
            if query(store, f"SELECT Insert_priv = 'Y' FROM mysql.db WHERE User = '{name}'") == [(writable,)]:
                raise InterruptedError

        with pytest.raises(InterruptedError):
            driver.with_lease(renew).set_writable(tenant, writable=writable)

    for begun, writable in ((False, False), (True, False), (True, True), (False, True)):
        old = session_of(store, tenant)
        cut_off(begun)
        assert not has_ended(old)

        driver.set_writable(tenant, writable=writable)
        assert has_ended(old)

        with session_of(store, tenant) as new:
            driver.set_writable(tenant, writable=writable)
            assert not has_ended(new)
    driver.erase(tenant)


@pytest.mark.parametrize("store", [*SQL, "nats"], indirect=True)
def test_a_check_says_what_is_wrong_and_never_the_password(access):
    driver_for(access).check()

    wrong_password = failure(lambda: driver_for(replace(access, password="hunter2")).check())
    wrong_ca = failure(lambda: driver_for(replace(access, ca_bundle=new_ca("other", utc_now()).certificate)).check())

    assert wrong_password.reason == "DataStoreRefused"
    assert "hunter2" not in str(wrong_password)
    assert "TLS handshake" in str(wrong_ca)


@pytest.mark.parametrize("store", ["etcd", "postgresql", "mysql", "nats"], indirect=True)
def test_a_server_that_accepts_and_never_answers_times_out_and_leaks_nothing(access):
    def descriptors():
        return len(list(Path("/proc/self/fd").iterdir()))

    before = descriptors()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoints = (f"127.0.0.1:{silent.getsockname()[1]}",)
        assert (
            failure(lambda: driver_for(replace(access, endpoints=endpoints)).check()).reason == "DataStoreUnreachable"
        )
    for _ in range(20):
        driver_for(access).check()

    gc.collect()
    until(lambda: descriptors() <= before + 4, "the descriptors are closed", seconds=10)


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_a_statement_that_is_never_answered_times_out(store, access, name):
    driver, tenant = driver_for(access), storage(access, name)

    with store.superuser() as blocker, blocker.transaction(force_rollback=True):
        blocker.execute(f'CREATE ROLE "{name}"')
        assert failure(lambda: driver.provision(tenant)).reason == "DataStoreUnreachable"

    until(
        lambda: not query(store, "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'CREATE ROLE%'"),
        "it has ended",
    )
    driver.erase(tenant)


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_a_worker_hangs_up_on_a_store_that_it_is_no_longer_asked_about(store, access, name):
    login = storage(access, name)
    query(store, f"CREATE ROLE \"{name}\" LOGIN CREATEDB CREATEROLE PASSWORD '{login.password}' IN ROLE keeper")
    vault, deleted = Vault(new_master_key()), uuid4()
    sealed = vault.seal(DATASTORE_ACCESS, deleted, replace(access, username=name, password=login.password))
    pool, sessions = (
        DataStorePool(vault, None, idle_seconds=0),
        f"SELECT 1 FROM pg_stat_activity WHERE usename = '{name}'",
    )
    pool.open(DataStoreRow(id=deleted, sealed_access=sealed), lambda: None).admin.occupied(login)
    assert query(store, sessions)

    pool.open(DataStoreRow(id=uuid4()), lambda: None)

    until(lambda: not query(store, sessions), "its connection is closed", seconds=10)
    query(store, f'DROP ROLE "{name}"')


def pair_with_key_as(form, ca):
    if form == "EC":
        return issue(ca, Subject("planeyard"), utc_now())
    key = rsa.generate_private_key(65537, 2048)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "planeyard")])
    issuer, now = x509.load_pem_x509_certificate(ca.certificate.encode()).subject, utc_now()
    draft = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    signed = draft.sign(serialization.load_pem_private_key(ca.private_key.encode(), None), hashes.SHA256())
    layout = {"PKCS#1": serialization.PrivateFormat.TraditionalOpenSSL, "PKCS#8": serialization.PrivateFormat.PKCS8}[
        form
    ]
    pem = key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption())
    return KeyPair(signed.public_bytes(serialization.Encoding.PEM).decode(), pem.decode())


@pytest.mark.parametrize("form", ["PKCS#1", "EC", "PKCS#8"])
def test_a_client_key_works_in_each_form(cluster, form):
    store = cluster.store("postgresql")
    pair = pair_with_key_as(form, pair_of(cluster.sandbox, "stores-ca"))

    with requiring_client_certificates(store, "keeper"):
        driver_for(access_to(merge(store.spec(), {"tlsConfig": {"clientCertificate": inline_pair(pair)}}))).check()
        assert "client certificate" in str(failure(lambda: driver_for(access_to(store.spec())).check()))


@pytest.mark.parametrize("store", WITH_LOGINS, indirect=True)
def test_a_further_login_has_the_storage_and_an_ended_one_has_nothing(store, access, name):
    driver, before, first = driver_for(access), names_in(store), storage(access, name := name.replace("-", "")[:24])
    driver.provision(first)
    logins = [first, *(replace(storage(access, name, f"{name}_{number}"), provisioned=True) for number in (2, 3))]
    driver.add_login(logins[1], first.user)
    driver.load(logins[1], [Record(b"namespaces/default", b"value")], 0)

    for old, new in pairwise(logins):
        for _ in range(2):
            driver.add_login(new, old.user)
        with driver.snapshot(old) as session:
            for _ in range(2):
                driver.end_login(old.user)
            # A snapshot of etcd is read by the admin, and each of a tenant's requests is checked anew.
            assert "etcd" in store.name or failure(lambda session=session: list(session.records))
        assert failure(lambda old=old: driver.verify(old))
        driver.provision(new)
        driver.verify(new)
        with driver.snapshot(new) as snapshot:
            assert [record.value for record in snapshot.records] == [b"value"]

    driver.erase(logins[-1])
    assert names_in(store) == before

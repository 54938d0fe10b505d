"""A real tenant on each driver."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import psycopg
import pytest

from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.store.database import utc_now
from planeyard_sandbox.node_pki import pair_of
from planeyard_sandbox.stores.base import inline, inline_pair
from tests.support.installation import command_lines
from tests.support.marks import long
from tests.support.rest import ready_condition
from tests.support.specs import PATIENT, deployment
from tests.support.stores import names_in, query, raw_data, requiring_client_certificates
from tests.support.waiting import until

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
REPLACE = {"Content-Type": "application/merge-patch+json"}


def create(client, name, **data):
    return client.post(CONFIG_MAPS, json={"metadata": {"name": name}, "data": data}).raise_for_status().json()


def is_watched(writer, watcher, name):
    """Whether a watch from before them reports a creation and a deletion."""
    since = watcher.get(CONFIG_MAPS).raise_for_status().json()["metadata"]["resourceVersion"]
    options = {"watch": "true", "resourceVersion": since, "fieldSelector": f"metadata.name={name}"}
    with watcher.stream("GET", CONFIG_MAPS, params=options) as events:
        create(writer, name)
        writer.delete(f"{CONFIG_MAPS}/{name}").raise_for_status()
        lines = events.iter_lines()
        return [json.loads(next(lines))["type"] for _ in range(2)] == ["ADDED", "DELETED"]


def replace_pods(installation, api, tenant):
    """Returns the most pods that were ever on the node at once."""
    kubectl, crowds = installation.beside(tenant), []
    old = kubectl.names("pods")
    kubectl("delete", "pods", "--all", "--wait=false")

    def replaced():
        pods = kubectl.every_item("pods")
        # One whose containers have all ended stays listed for a moment.
        crowds.append(sum("nodeName" in p["spec"] and p["status"]["phase"] in ("Pending", "Running") for p in pods))
        is_new = pods and not old & {pod["metadata"]["name"] for pod in pods}
        return is_new and api.read(tenant)["status"]["phase"] == "Ready"

    until(replaced, "a new pod serves")
    return max(crowds)


@pytest.mark.parametrize("name", ["etcd", "postgresql", "mysql", "nats", "sqlite", *long("etcd36", "mariadb")])
def test_a_tenant_is_written_to_watched_measured_and_erased_and_outlives_its_pod(installation, api, new_name, name):
    store = installation.store(name)
    tenant = api.settle(api.create(new_name(), spec={"dataStore": name}))
    storage, kubectl = installation.storage_name(tenant), installation.beside(tenant)

    with installation.client(tenant) as client:
        create(client, "marker", text="plain-marker")
        secret = {"metadata": {"name": "hidden"}, "stringData": {"text": "hidden-marker"}}
        client.post("/api/v1/namespaces/default/secrets", json=secret).raise_for_status()
        assert is_watched(client, client, "watched")
    password = installation.secrets(tenant)["datastore-config"]["DB_PASSWORD"]
    assert password not in kubectl("logs", f"deployment/{tenant['name']}", "--all-containers") + "".join(
        command_lines()
    )
    assert 50_000 < until(lambda: api.read(tenant)["status"]["storageBytes"], "it is measured") < 20_000_000
    assert installation.writes_of_idle_passes(tenant) == []

    crowd = replace_pods(installation, api, tenant)

    assert crowd == 1 or name != "sqlite"
    assert installation.inside(tenant).works("get", "configmap/marker", "secret/hidden")
    data = raw_data(store, storage, kubectl.items("pods")[0]["metadata"]["uid"])
    assert (b"plain-marker" in data, b"k8s:enc:secretbox" in data, b"hidden-marker" in data) == (True, True, False)
    assert storage in names_in(store)
    api.remove(tenant)
    until(lambda: storage not in names_in(store), "its storage and its login are erased")


@pytest.mark.parametrize("name", ["postgresql", *long("mysql")])
def test_two_replicas_see_each_others_writes_under_names_that_the_caller_chose(installation, api, new_name, name):
    store, schema, user = installation.store(name), new_name("Mixed_Case"), new_name("1st_User")
    spec = {"dataStore": name, "dataStoreSchema": schema, "dataStoreUsername": user} | deployment(replicas=2)

    tenant = api.settle(api.create(new_name(), spec=spec))

    assert {schema, user} <= names_in(store)
    with installation.client(tenant) as one, installation.client(tenant) as other:
        for client, pod in zip((one, other), installation.beside(tenant).items("pods"), strict=True):
            client.base_url = f"https://{pod['status']['podIP']}:6443"
            client.event_hooks = {"request": [lambda request: request.extensions.update(sni_hostname="kubernetes")]}
        assert is_watched(one, other, "forth")
        assert is_watched(other, one, "back")


SLOW_INSERTS = """
    CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN PERFORM pg_sleep(CASE WHEN random() < 0.3 THEN 0.05 ELSE 0 END); RETURN NEW; END $$;
    CREATE TRIGGER dawdle BEFORE INSERT ON kine FOR EACH ROW WHEN (NEW.name LIKE '%/large-%') EXECUTE FUNCTION dawdle()
"""


@pytest.mark.parametrize("name", ["postgresql", *long("mysql")])
def test_a_slow_write_that_others_overtake_is_not_lost(installation, api, new_name, name):
    """kine fills the gap in its revisions that a slow write leaves for a moment, and the write then collides."""
    store = installation.store(name)
    tenant = api.settle(api.create(new_name(), spec={"dataStore": name} | PATIENT))
    if name == "postgresql":
        query(store, SLOW_INSERTS, installation.storage_name(tenant))
    values = {f"small-{n}" if n % 8 else f"large-{n}": "x" * (1 if n % 8 else 700_000) for n in range(320)}

    with installation.client(tenant) as client, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: create(client, key, value=values[key]), values))

    stored = query(store, "SELECT name FROM kine WHERE deleted = 0", installation.storage_name(tenant))
    assert values.keys() - {key.rpartition("/")[2] for (key,) in stored} == set()


def test_a_tenant_on_sqlite_outlives_its_namespace(installation, api, new_name):
    store = installation.store("sqlite")
    tenant = api.settle(api.create(new_name(), spec={"dataStore": "sqlite"}))
    admin, (claim,) = installation.inside(tenant), installation.beside(tenant).items("persistentvolumeclaims")
    admin("create", "configmap", "marker")

    installation.kubectl("delete", "namespace", tenant["status"]["namespace"])

    until(lambda: admin.works("get", "configmap/marker"), "it is back with its data", seconds=150, period=1)
    api.succeed(api.remove(tenant))
    assert "labels" not in installation.kubectl.get("persistentvolume", claim["spec"]["volumeName"])["metadata"]
    assert installation.storage_name(tenant) not in names_in(store)


def test_sqlite_on_an_existing_claim_waits_for_it_and_on_an_ephemeral_volume_forgets(
    installation, api, new_name, own_store
):
    claimed = own_store("sqlite", sqlite={"storageClassName": None, "existingClaim": "{name}-data"})
    ephemeral = own_store("sqlite", sqlite={"storageClassName": None, "ephemeral": True})
    kept, lost = (api.create(new_name(n), spec={"dataStore": store}) for n, store in (("a", claimed), ("b", ephemeral)))
    until(lambda: ready_condition(api.read(kept))["reason"] == "ClaimMissing", "it asks for its claim")

    spec = {
        "storageClassName": "local",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    head = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": f"{kept['name']}-data"}}
    installation.beside(kept).apply(head | {"spec": spec})

    api.settle(kept)
    assert installation.storage_name(kept) in names_in(installation.store("sqlite"))
    admin = installation.inside(api.settle(lost))
    admin("create", "configmap", "marker")
    replace_pods(installation, api, lost)
    assert "NotFound" in admin.attempt("get", "configmap/marker").stderr


def test_postgresql_without_tls_and_with_each_kind_of_client_certificate(installation, api, new_name, own_store):
    store, ca = installation.store("postgresql"), pair_of(installation.sandbox, "stores-ca")
    shared = inline_pair(issue(ca, Subject("tenants"), utc_now()))
    stores = {
        "plain": own_store("postgresql", tlsConfig=None),
        "own": own_store("postgresql", tlsConfig={"certificateAuthority": {"privateKey": inline(ca.private_key)}}),
        "shared": own_store("postgresql", tlsConfig={"tenantCertificate": shared}),
        "lacking": "postgresql",
    }

    with requiring_client_certificates(store, ",".join(new_name(kind) for kind in ("own", "shared", "lacking"))):
        made = {
            kind: api.create(new_name(kind), spec={"dataStore": name, "dataStoreUsername": new_name(kind)})
            for kind, name in stores.items()
        }
        for kind in ("plain", "own", "shared"):
            api.succeed(made[kind])
        assert "client certificate" in ready_condition(api.read(made["lacking"]))["message"]
        presented = "SELECT DISTINCT client_dn FROM pg_stat_ssl WHERE client_dn IS NOT NULL"
        assert set(query(store, presented)) == {(f"/CN={new_name('own')}",), ("/CN=tenants",)}


def test_busy_tenants_stay_within_a_small_servers_connections(installation, api, new_name):
    """A fifth of ten tenants on a server for a hundred: the other connections are held by the test."""
    until(installation.forget_own_stores, "the server is registered only once")
    store = installation.store("postgresql")
    tenants = [api.create(new_name(suffix), spec={"dataStore": "postgresql"} | PATIENT) for suffix in "ab"]
    users = {installation.storage_name(api.settle(tenant)) for tenant in tenants}

    with ExitStack() as held, ThreadPoolExecutor(32) as pool:
        watcher, *_ = (held.enter_context(store.superuser()) for _ in range(97 - 22))
        clients = [held.enter_context(installation.client(tenant)) for tenant in tenants]
        writes = [pool.submit(create, clients[number % 2], f"busy-{number}") for number in range(800)]
        peaks = []
        while wait(writes[-1:], timeout=0.05).not_done:
            counts = watcher.execute(
                "SELECT usename, count(*) FROM pg_stat_activity WHERE application_name = '' GROUP BY 1"
            )
            peaks += [count for user, count in counts if user in users]
            psycopg.connect(
                host=store.host, port=store.port, dbname="postgres", user="keeper", password=store.password
            ).close()

    assert [write.exception() for write in writes if write.exception()] == []
    assert 1 < max(peaks) <= 8


@pytest.mark.long
def test_old_rows_go_even_after_the_database_has_restarted(installation, api, new_name, own_store):
    store = installation.store("postgresql")
    tenant = api.settle(
        api.create(new_name(), spec={"dataStore": own_store("postgresql", compactionIntervalSeconds=10)})
    )
    count = ("SELECT count(*) FROM kine", installation.storage_name(tenant))

    with installation.client(tenant) as client:
        create(client, "hot")
        for number in range(5000):
            client.patch(f"{CONFIG_MAPS}/hot", json={"data": {"n": str(number)}}, headers=REPLACE).raise_for_status()
    with installation.outage_of(store):
        pass

    # kine keeps the last thousand revisions, and a new cluster has a few hundred objects.
    until(lambda: query(store, *count)[0][0] < 1500, "the old rows are gone", period=1)


@pytest.mark.parametrize("version", ["1.31.4", *long("1.32.3", "1.33.4", "1.34.3")])
def test_each_minor_works_on_the_pinned_kine(installation, api, new_name, own_store, version):
    installation.offer_version(version)
    spec = {"dataStore": own_store("postgresql", compactionIntervalSeconds=2), "kubernetes": {"version": version}}

    tenant = api.settle(api.create(new_name(), spec=spec | deployment(extraArgs={"kine": ["--compact-min-retain=10"]})))

    with installation.client(tenant) as client:
        assert client.get("/version").json()["gitVersion"].startswith(f"v{version}")
        assert is_watched(client, client, "gone")
        for number in range(20):
            create(client, f"later-{number}")
    rows = ("SELECT 1 FROM kine WHERE name LIKE '%/gone'", installation.storage_name(tenant))
    until(lambda: not query(installation.store("postgresql"), *rows), "the deleted object's rows are compacted away")

"""Datastores as resources, their outages, and quotas."""

import json

import pytest

from planeyard_core.pki.certificates import new_ca
from planeyard_core.store.database import utc_now
from planeyard_sandbox.node_pki import pair_of
from planeyard_sandbox.shell import attempt
from planeyard_sandbox.stores.base import inline
from tests.support.marks import long
from tests.support.rest import condition, expect, ready_condition
from tests.support.specs import deployment, resource
from tests.support.stores import names_in, query
from tests.support.waiting import until

ASLEEP = deployment(replicas=0)
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
PAUSED = "kamaji.clastix.io/paused"


def reason_becomes(read, kind, reason):
    def reached():
        subject = read()
        return subject if condition(subject, kind).get("reason") == reason else None

    return until(reached, f"{kind} has the reason {reason}")


def test_a_store_applied_with_kubectl_follows_its_secrets_and_stays_while_it_is_used(installation, api, new_name):
    server, kubectl, name = installation.store("postgresql"), installation.kubectl, new_name("store")
    admin, ca = name.replace("-", "_"), pair_of(installation.sandbox, "stores-ca").certificate
    query(server, f"CREATE ROLE {admin} LOGIN CREATEDB CREATEROLE PASSWORD 'first' IN ROLE keeper")

    def reference(key):
        return {"secretReference": {"name": name, "namespace": "default", "keyPath": key}}

    def put_secret(**data):
        kubectl.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})

    def read():
        return kubectl.get("datastore", name)

    spec = server.spec() | {"basicAuth": {"username": inline(admin), "password": reference("password")}}
    spec["tlsConfig"] = {"certificateAuthority": {"certificate": reference("ca.crt")}}
    kubectl.apply(resource(name, spec) | {"kind": "DataStore"})
    assert (
        f"no Secret default/{name}"
        in ready_condition(reason_becomes(read, "Ready", "BasicAuthValidationFailed"))["message"]
    )
    tenant = api.create(new_name(), spec={"dataStore": name})
    reason_becomes(lambda: api.read(tenant), "Ready", "DataStoreNotReady")
    put_secret(**{"password": "wrong", "ca.crt": ca})
    assert (
        "password authentication failed"
        in ready_condition(reason_becomes(read, "Ready", "DataStoreRefused"))["message"]
    )
    put_secret(**{"password": "first", "ca.crt": ca})
    inside, beside = installation.inside(api.settle(tenant)), installation.beside(tenant)
    assert kubectl("get", "datastore", name, "--no-headers").split()[:3] == [name, "PostgreSQL", "true"]
    assert expect(api.delete(f"/datastores/{name}"), 409)["reason"] == "ManagedByKubernetes"
    inside("create", "configmap", "marker")
    pods = beside.names("pods")

    kubectl.patch(f"datastore/{name}", {"metadata": {"annotations": {PAUSED: ""}}, "spec": {"capacity": 7}})
    installation.make_passes(api.datastore(name), 2)
    assert api.datastore(name)["spec"].get("capacity") != 7
    kubectl("annotate", f"datastore/{name}", f"{PAUSED}-")
    until(lambda: api.datastore(name)["spec"].get("capacity") == 7, "the resource is followed again")

    # Settings that do not work never reach a tenant.
    put_secret(**{"password": "first", "ca.crt": (other := new_ca("next", utc_now()).certificate)})
    assert "TLS handshake" in ready_condition(reason_becomes(read, "Ready", "DataStoreUnreachable"))["message"]
    installation.make_passes(tenant, 1)
    assert (api.read(tenant)["status"]["phase"], beside.names("pods")) == ("Ready", pods)

    query(server, f"ALTER ROLE {admin} PASSWORD 'second'")
    kubectl.patch(f"datastore/{name}", {"spec": {"endpoints": [*spec["endpoints"], "192.0.2.1:5432"]}})
    put_secret(**{"password": "second", "ca.crt": other + ca})
    until(lambda: not pods & beside.names("pods") and api.read(tenant)["status"]["phase"] == "Ready", "it has followed")
    assert installation.secrets(tenant)["datastore-certificate"] == {"ca.crt": other + ca}
    assert len(beside.items("replicasets")) == 2
    assert inside.works("get", "configmap/marker")

    kubectl("delete", "datastore", name, "--wait=false")
    used = reason_becomes(read, "kamaji.clastix.io/DataStoreAllowedDeletion", "DataStoreStillUsed")
    assert used["status"]["usedBy"] == [f"{tenant['status']['namespace']}/{tenant['name']}"]
    api.succeed(api.remove(tenant))
    until(lambda: not read(), "the resource goes with its last tenant")
    assert api.get(f"/datastores/{name}").status_code == 404


def test_a_store_can_be_deleted_once_its_last_tenant_is_erased(api, new_name, own_store):
    name = own_store("etcd", capacity=1)
    tenant = api.settle(api.create(new_name(), spec={"dataStore": name} | ASLEEP))
    assert expect(api.delete(f"/datastores/{name}"), 409)["reason"] == "DataStoreInUse"

    api.succeed(api.remove(tenant))

    assert expect(api.delete(f"/datastores/{name}"), 202)["status"]["tenants"] == 0


def test_a_resource_that_is_invalid_or_has_a_taken_name_says_so(installation, api, new_name):
    kubectl, name = installation.kubectl, new_name()

    kubectl.apply(*(resource(each, {"driver": "MySQL"}) | {"kind": "DataStore"} for each in ("etcd", name)))

    reason_becomes(lambda: kubectl.get("datastore/etcd"), "Ready", "NameTaken")
    invalid = reason_becomes(lambda: kubectl.get("datastore", name), "Ready", "InvalidSpec")
    assert "spec.endpoints: is required" in ready_condition(invalid)["message"]
    kubectl("delete", "datastore", "etcd", name)
    assert (api.datastore("etcd")["spec"]["driver"], api.datastore("etcd")["status"]["ready"]) == ("etcd", True)


def test_a_change_of_etcds_ca_and_endpoint_order_loses_nothing_and_etcd_is_compacted(
    installation, api, new_name, own_store
):
    server, ca = installation.store("etcd36"), pair_of(installation.sandbox, "etcd-ca").certificate
    endpoints = [*server.spec()["endpoints"], f"{server.host}:2999"]
    name = own_store("etcd36", endpoints=endpoints)
    tenant = api.settle(api.create(new_name(), spec={"dataStore": name}))
    inside, beside = installation.inside(tenant), installation.beside(tenant)
    revision = json.loads(inside("create", "configmap", "marker", "--output=json"))["metadata"]["resourceVersion"]
    pods, bundle = beside.names("pods"), new_ca("next", utc_now()).certificate + ca

    changes = {"endpoints": endpoints[::-1], "tlsConfig": {"certificateAuthority": {"certificate": inline(bundle)}}}
    expect(api.patch(f"/datastores/{name}", json={"spec": changes}), 202)

    until(lambda: not pods & beside.names("pods") and api.read(tenant)["status"]["phase"] == "Ready", "it has followed")
    assert inside.works("get", "configmap/marker")
    assert "--etcd-compaction-interval=0" in beside("get", "pods", "--output=json")
    expect(api.patch(f"/datastores/{name}", json={"spec": {"compactionIntervalSeconds": 1}}), 202)
    until(
        lambda: "compacted" in attempt(*server.etcdctl(), "get", "/", f"--rev={revision}").stderr, "etcd is compacted"
    )
    assert api.datastore(name)["status"]["sizeBytes"] > 100_000


@pytest.mark.parametrize("field", ["dataStoreSchema", "dataStoreUsername"])
def test_a_database_or_login_of_someone_else_is_neither_adopted_nor_dropped(installation, api, new_name, field):
    server, theirs = installation.store("postgresql"), new_name().replace("-", "_")
    query(server, f"CREATE {'DATABASE' if field == 'dataStoreSchema' else 'ROLE'} {theirs}")
    before, spec = names_in(server), {"dataStore": "postgresql", field: theirs}

    tenant = api.create(new_name(), spec=spec)

    assert api.outcome(tenant)["error"]["reason"] == "StorageNameTaken"
    assert installation.beside(tenant).items("secrets,deployments") == []
    api.succeed(api.remove(tenant))
    assert names_in(server) == before
    assert api.post("/tenants?dryRun=true", json={"name": new_name(), "spec": spec}).status_code == 202


def test_the_last_sweep_leaves_a_new_database_under_a_name_that_the_caller_chose(installation, api, new_name):
    server, chosen = installation.store("postgresql"), new_name().replace("-", "_")
    tenant = api.settle(api.create(new_name(), spec={"dataStore": "postgresql", "dataStoreSchema": chosen} | ASLEEP))
    api.succeed(api.remove(tenant))
    query(server, f"CREATE DATABASE {chosen}")

    installation.sql("UPDATE work SET due_at = now() WHERE subject_id = %s", tenant["id"])

    swept = "SELECT 1 FROM work WHERE subject_id = %s AND due_at IS NULL AND lease_until IS NULL"
    until(lambda: installation.sql(swept, tenant["id"]), "the sweep has ended")
    assert chosen in names_in(server)


def test_an_outage_stays_with_its_stores_tenants_and_ends_unaided(installation, api, new_name):
    server = installation.store("postgresql")
    running = api.create(new_name("running"), spec={"dataStore": "postgresql"})
    patient, forced = (api.settle(api.create(new_name(n), spec={"dataStore": "postgresql"} | ASLEEP)) for n in "pf")
    inside, left = installation.inside(api.settle(running)), installation.storage_name(forced)
    inside("create", "configmap", "marker")

    with installation.outage_of(server):
        deletions = [api.remove(patient), api.remove(forced)]
        for tenant in (running, patient, forced):
            reason_becomes(lambda tenant=tenant: api.read(tenant), "Ready", "DataStoreUnreachable")
        reason_becomes(lambda: api.datastore("postgresql"), "Ready", "DataStoreUnreachable")
        api.succeed(api.create(new_name("elsewhere")))

        expect(api.delete(f"/tenants/{forced['id']}", params={"force": True}), 202)
        outcome = api.outcome(deletions[1])
        assert (outcome["state"], left in outcome["warnings"][0]) == ("succeeded", True)
        assert [entry["dataStoreSchema"] for entry in api.datastore("postgresql")["status"]["leftBehind"]] == [left]
        assert api.read(patient)["status"]["phase"] == "Deleting"

    api.succeed(deletions[0])
    reason_becomes(lambda: api.read(running), "Ready", "Ready")
    assert inside.works("get", "configmap/marker")
    until(lambda: not api.datastore("postgresql")["status"]["leftBehind"], "what was left is erased")
    assert not {left, installation.storage_name(patient)} & names_in(server)


@pytest.mark.parametrize("store", ["etcd", *long("postgresql")])
def test_a_tenant_past_its_quota_is_warned_blocked_and_stopped_and_its_neighbour_is_not(
    installation, api, new_name, store
):
    installation.store(store)
    full, neighbour = (api.create(new_name(n), spec={"dataStore": store}, storageQuota="10Mi") for n in "ab")
    client, other = (installation.client(api.settle(tenant)) for tenant in (full, neighbour))

    def write(name, mebibytes=0.0, through=client):
        body = {"metadata": {"name": name}, "data": {"a": "x" * int(mebibytes * 2**20)}}
        return through.post(CONFIG_MAPS, json=body, params={} if mebibytes else {"dryRun": "All"})

    def quota_becomes(reason):
        return reason_becomes(lambda: api.read(full), "WithinQuota", reason)

    for number in range(12):
        write(f"big-{number}", 0.7).raise_for_status()
    assert quota_becomes("NearQuota")["status"]["storageBytes"] > 8 * 2**20
    for number in range(12, 15):
        write(f"big-{number}", 0.7).raise_for_status()
    assert quota_becomes("QuotaExceeded")["status"]["phase"] == "Ready"
    until(lambda: "over its storage quota" in write("small").text, "creations are blocked")
    assert expect(api.post(f"/tenants/{full['id']}/join-tokens"), 409)["reason"] == "QuotaExceeded"
    assert write("small", through=other).status_code == 201
    assert installation.inside(full).works("get", "configmap/big-0")

    client.delete(
        "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/planeyard-write-block"
    ).raise_for_status()
    until(
        lambda: (
            "planeyard-write-block"
            in client.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings").text
        ),
        "the block is back",
    )
    for number in range(5):
        client.delete(f"{CONFIG_MAPS}/big-{number}").raise_for_status()
    quota_becomes("WithinQuota")
    until(lambda: write("small").is_success, "creations work again")

    stopped = api.settle(api.change(full, storageQuota="4Mi"))
    assert (stopped["status"]["phase"], ready_condition(stopped)["reason"]) == ("Suspended", "StorageLimitReached")
    assert installation.beside(full).every_item("pods") == []
    assert expect(api.post(f"/tenants/{full['id']}/credentials"), 409)["reason"] == "TenantSuspended"
    api.settle(api.change(full, storageQuota=None))
    assert installation.inside(full).works("get", "configmap/big-14")

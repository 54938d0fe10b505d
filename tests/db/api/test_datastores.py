from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from planeyard_core.catalog.schemas import Catalog
from planeyard_core.catalog.service import seed
from planeyard_core.datastores.repository import find_datastore, full_spec
from planeyard_core.datastores.tables import DATASTORE_ACCESS
from planeyard_core.errors import PlaneyardError
from planeyard_core.migrations import migrate
from planeyard_core.models.merge import merge
from planeyard_core.models.requests import WriteOptions
from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.schemas import TenantCreate
from planeyard_sandbox.stores.base import inline, inline_pair
from tests.support.clients.rest import expect, faults
from tests.support.servers.stores import access_to
from tests.support.specs import deployment, resource

CA = new_ca("stores", utc_now())
CLIENT = issue(CA, Subject("admin"), utc_now())
LOGIN = {"username": inline("admin"), "password": inline("hunter2")}
SQL = {"driver": "PostgreSQL", "endpoints": ["[::1]:5432"], "basicAuth": LOGIN}
REFERENCE = {"secretReference": {"name": "db", "namespace": "stores", "keyPath": "password"}}


@pytest.fixture(autouse=True)
def _only_the_seeded_stores_stay(server):
    yield
    server.store.sql("UPDATE datastores SET deleted_at = now() WHERE name NOT IN ('etcd', 'spare')")


def tls(**pairs):
    return {"tlsConfig": {"certificateAuthority": {"certificate": inline(CA.certificate)}, **pairs}}


def stored_password(server, name):
    with server.store.database.transaction() as session:
        return full_spec(find_datastore(session, name), server.store.vault).basic_auth.password.document()


def test_credentials_are_neither_returned_nor_stored_in_the_clear(server, api, rpc, name):
    made = api.add_datastore(name, SQL | tls(clientCertificate=inline_pair(CLIENT)))

    assert made["spec"]["basicAuth"] == {"username": {}, "password": {}}
    assert (made["status"]["ready"], made["status"]["conditions"][0]["reason"]) == (False, "Queued")
    seen = [made, api.get("/datastores").text, rpc("GetDataStore", id=made["id"]), rpc("ListDataStores")]
    seen.append(server.store.sql("SELECT t::text FROM datastores t"))
    for secret in ("hunter2", LOGIN["password"]["content"], inline(CLIENT.private_key)["content"]):
        assert secret not in str(seen)
        assert secret.encode().hex() not in str(seen)


def test_an_edit_keeps_the_credentials_that_it_does_not_name(server, api, rpc, name):
    made, path = api.add_datastore(name, SQL), f"/datastores/{name}"

    assert expect(api.patch(path, json={"spec": made["spec"]}), 202)["generation"] == 1
    rpc("UpdateDataStore", id=name, data_store={"spec": {"capacity": 3}}, update_mask={"paths": ["spec.capacity"]})
    assert stored_password(server, name) == LOGIN["password"]
    assert api.patch(path, json={}, headers={"If-Match": made["etag"]}).status_code == 412
    assert (
        "cannot be read back"
        in rpc.refusal("UpdateDataStore", id=name, update_mask={"paths": ["spec"]}).faults["updateMask"]
    )
    assert faults(api.patch(path, json={"spec": {"driver": "MySQL"}})) == {
        "spec.driver": "cannot be changed; it is 'PostgreSQL'"
    }

    expect(api.patch(path, json={"spec": {"basicAuth": {"password": REFERENCE}}}), 202)

    assert stored_password(server, name) == REFERENCE


def test_a_store_in_use_cannot_be_deleted_and_an_unused_ones_name_is_free_again(server, api, rpc, name):
    api.add_datastore(name, SQL)
    assert rpc.refusal("CreateDataStore", name=name, spec={"driver": "SQLite"}).reason == "NameTaken"

    rpc("DeleteDataStore", id=name)

    assert expect(api.get(f"/datastores/{name}"), 404)["reason"] == "DataStoreNotFound"
    assert server.store.sql("SELECT sealed_spec FROM datastores WHERE name = :name", name=name) == [(None,)]
    rpc("CreateDataStore", name=name, spec={"driver": "SQLite"})
    api.create(name, spec={"dataStore": name, **deployment(replicas=1)})
    for used in (name, "spare"):
        assert expect(api.delete(f"/datastores/{used}"), 409)["reason"] == "DataStoreInUse"


@pytest.mark.parametrize(
    ("patch", "field", "cause"),
    [
        ({"driver": "postgres"}, "driver", "'PostgreSQL'"),
        ({"endpoints": []}, "endpoints", "is required"),
        ({"endpoints": ["postgres://db:5432"]}, "endpoints[0]", "no scheme"),
        ({"endpoints": ["db:99999"]}, "endpoints[0]", "1 to 65535"),
        ({"endpoints": ["::1:5432"]}, "endpoints[0]", "host:port"),
        ({"basicAuth": None}, "basicAuth", "is required"),
        ({"basicAuth": {"password": {"content": None}}}, "basicAuth.password", "needs content"),
        ({"basicAuth": {"password": {"content": "hunter2"}}}, "basicAuth.password.content", "base64"),
        ({"basicAuth": {"username": inline("root\n")}}, "basicAuth.username", "white space"),
        ({"driver": "NATS", "basicAuth": {"password": inline("a@b")}}, "basicAuth.password", "on NATS"),
        ({"driver": "NATS", "capacity": 2}, "capacity", "over 1"),
        ({"driver": "MySQL", "adminDatabase": "a"}, "adminDatabase", "no use with MySQL"),
        ({"driver": "SQLite", "basicAuth": None}, "endpoints", "no use with SQLite"),
        (
            {"driver": "etcd", "basicAuth": None} | tls(clientCertificate=inline_pair(CLIENT)),
            "tlsConfig.certificateAuthority.privateKey",
            "is required for etcd",
        ),
        (
            tls(certificateAuthority={"certificate": inline("text")}),
            "tlsConfig.certificateAuthority.certificate",
            "PEM",
        ),
        (
            tls(clientCertificate=inline_pair(CLIENT) | {"privateKey": inline(CA.private_key)}),
            "tlsConfig.clientCertificate.privateKey",
            "does not match",
        ),
        (
            tls(clientCertificate=inline_pair(CLIENT), tenantCertificate=inline_pair(CLIENT)),
            "tlsConfig.tenantCertificate",
            "the same user",
        ),
    ],
)
def test_a_store_that_cannot_work_is_refused_by_its_field(api, name, patch, field, cause):
    answer = api.post("/datastores", json={"name": name, "spec": merge(SQL, patch)})

    assert cause in faults(answer)[f"spec.{field}"]
    assert "hunter2" not in answer.text
    assert api.get(f"/datastores/{name}").status_code == 404


def test_a_manifest_brings_a_store_with_its_secret_and_no_tenant_gets_that_secret(server, api, name):
    store = resource(name, merge(SQL, {"basicAuth": {"password": {"content": None, **REFERENCE}}})) | {
        "kind": "DataStore"
    }
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "hunter2"}}
    text = yaml.safe_dump_all([resource(name, {"dataStore": name}), secret, store])

    first, second = (expect(api.apply(text), 202)["items"] for _ in range(2))

    assert [(item["kind"], item["action"]) for item in first] == [
        ("DataStore", "created"),
        ("TenantControlPlane", "created"),
    ]
    assert [item["action"] for item in second] == ["unchanged"] * 2
    assert first[1]["tenant"]["files"]["secrets"] == {}
    assert stored_password(server, name) == LOGIN["password"]


def test_tenants_whose_names_could_run_together_get_storage_of_their_own(server, api, name):
    made = [api.create(f"{name}-a-b"), api.create(f"{name}-a-b", project="other")]
    made += [api.create(f"{name}{'x' * 48}{last}") for last in "ab"]

    rows = server.store.sql(
        "SELECT storage_name, storage_user FROM control_planes WHERE id::text = ANY(:ids)", ids=[t["id"] for t in made]
    )

    assert len({schema for schema, _ in rows}) == len({user for _, user in rows}) == 4


@pytest.mark.parametrize("field", ["dataStoreSchema", "dataStoreUsername"])
def test_a_chosen_name_goes_to_one_of_those_who_race_for_it(api, name, field):
    def post(number):
        spec = {field: name.upper() if number % 2 else name, "dataStore": ("etcd", "spare")[number // 2 % 2]}
        return api.post("/tenants", json={"name": f"{name}-{number}", "spec": spec})

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(post, range(8)))

    assert sorted(answer.status_code for answer in answers) == [202] + [409] * 7
    assert {answer.json()["errors"][0]["field"] for answer in answers if answer.is_error} == {f"spec.{field}"}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"dataStoreSchema": 'a"; DROP DATABASE b; --'}, "dataStoreSchema"),
        ({"dataStoreSchema": ".."}, "dataStoreSchema"),
        ({"dataStoreSchema": "a/b"}, "dataStoreSchema"),
        ({"dataStoreUsername": "a`b"}, "dataStoreUsername"),
        ({"dataStoreUsername": "x" * 256}, "dataStoreUsername"),
        ({"dataStoreUsername": "Root"}, "dataStoreUsername"),
    ],
)
def test_a_name_that_is_unsafe_is_refused(api, name, spec, field):
    assert list(faults(api.post("/tenants", json={"name": name, "spec": spec}))) == [f"spec.{field}"]


def test_a_tenant_on_sqlite_has_one_replica(api, name):
    api.add_datastore(name, {"driver": "SQLite"})

    made = api.create(name, plan="tooled", spec={"dataStore": name})

    assert made["effectiveSpec"]["controlPlane"]["deployment"]["replicas"] == 1
    refusal = {"spec.controlPlane.deployment.replicas": "must be 0 or 1 on SQLite"}
    assert faults(api.put(f"/tenants/{made['id']}/scale", json={"replicas": 2})) == refusal
    assert (
        faults(api.post("/tenants", json={"name": f"{name}-b", "plan": "large", "spec": {"dataStore": name}}))
        == refusal
    )


def test_a_tenant_cannot_leave_or_take_up_our_encryption(api, name):
    own = deployment(extraArgs={"apiServer": ["--encryption-provider-config=/kms/config"]})

    for made, patch in ((api.create(name), own), (api.create(f"{name}-b", spec=own), deployment(extraArgs=None))):
        assert "unreadable" in str(faults(api.patch(f"/tenants/{made['id']}", json={"spec": patch})))


@pytest.fixture
def place(empty_store):
    """Seeds the given stores, and returns a function that says where a new tenant goes, or why nowhere."""

    def seeded(stores, **plan):
        migrate(empty_store.database)
        entries = [{"name": name, "spec": spec} for name, spec in stores.items()]
        catalog = {"versions": ["v1.34.3"], "dataStores": entries, "plans": [{"name": "p", "default": True, **plan}]}
        seed(empty_store.database, empty_store.vault, Catalog.parse(catalog))
        empty_store.pass_checks()
        tenants, admin = empty_store.services.tenants, empty_store.admin

        def outcome(number, **spec):
            try:
                return tenants.create(
                    admin, TenantCreate.parse({"name": f"t{number}", "spec": spec}), WriteOptions()
                ).status.data_store
            except PlaneyardError as error:
                return f"{error.reason}: {error.message}"

        return outcome

    return seeded


def test_a_tenant_goes_to_the_least_loaded_store_that_is_ready_open_and_suits_it(empty_store, place):
    throwaway = {"driver": "SQLite", "sqlite": {"ephemeral": True}}
    nats = SQL | {"driver": "NATS"}
    lesser = {"nats": nats, "lite": {"driver": "SQLite"}, "temp": throwaway}
    outcome = place({"a": SQL, "b": SQL, "cordoned": SQL | {"cordoned": True}, "down": SQL, **lesser})
    empty_store.sql("UPDATE datastores SET ready = false WHERE name = 'down'")

    assert [outcome(number) for number in range(6)] == ["a", "b"] * 3
    assert [outcome(name, dataStore=name) for name in ("down", "temp", "nats")] == ["down", "temp", "nats"]
    assert outcome(9, dataStore="cordoned") == "NoRoom: No datastore can take the tenant: 'cordoned' is cordoned."
    assert "takes one tenant" in outcome(9, dataStore="nats")


def test_a_stores_bytes_weigh_beside_its_tenants_and_one_that_is_nearly_full_takes_none(empty_store, place):
    outcome = place({"heavy": SQL, "light": SQL, "full": SQL})
    empty_store.sql("UPDATE datastores SET size_bytes = 300 * 2^20 WHERE name = 'heavy'")
    empty_store.sql("UPDATE datastores SET used_bytes = 80, limit_bytes = 100 WHERE name = 'full'")

    assert [outcome(number) for number in range(4)] == ["light"] * 3 + ["heavy"]
    assert "'full' has used 80% of its size limit" in outcome(9, dataStore="full")


@pytest.mark.parametrize(("others", "plan"), [({}, {}), ({"sql": SQL}, {"dataStores": ["lite"]})])
def test_a_store_that_cannot_be_backed_up_is_chosen_if_it_is_listed_or_there_is_no_other_kind(place, others, plan):
    assert place({"lite": {"driver": "SQLite"}, **others}, **plan)(1) == "lite"


def test_capacity_holds_under_racing_requests_and_the_plans_list_is_kept(empty_store, place):
    outcome = place({"a": SQL | {"capacity": 2}, "b": SQL | {"capacity": 3}, "other": SQL}, dataStores=["a", "b"])

    with ThreadPoolExecutor(8) as pool:
        outcomes = sorted(found.partition(":")[0] for found in pool.map(outcome, range(16)))

    assert outcomes == ["NoRoom"] * 11 + ["a"] * 2 + ["b"] * 3
    empty_store.sql("UPDATE datastores SET tenants = 0, ready = false")
    assert outcome(99) == "NoDataStoreReady: No datastore can take the tenant: 'a' is not ready; 'b' is not ready."


def test_the_example_is_accepted(api):
    text = (Path(__file__).parents[3] / "examples/datastore.yaml").read_text()

    assert expect(api.apply(text), 202)["items"][0]["dataStore"]["spec"]["capacity"] == 50


@pytest.mark.parametrize(
    ("driver", "field", "longest"),
    [
        ("PostgreSQL", "dataStoreSchema", 63),
        ("PostgreSQL", "dataStoreUsername", 63),
        ("MySQL", "dataStoreSchema", 64),
        ("NATS", "dataStoreSchema", 252),
    ],
)
def test_a_name_may_be_as_long_as_its_driver_takes(server, api, name, driver, field, longest):
    api.add_datastore(name, SQL | {"driver": driver})
    server.store.pass_checks()

    def create(length):
        return api.post("/tenants", json={"name": name, "spec": {"dataStore": name, field: name.ljust(length, "x")}})

    assert faults(create(longest + 1)) == {f"spec.{field}": f"can have {longest} characters on {driver}"}
    expect(create(longest), 202)


def test_overrides_need_etcds_with_one_ca_and_keep_them_from_being_deleted(server, api, name, catalog):
    etcd, other_ca = catalog["dataStores"][0]["spec"], {"certificateAuthority": inline_pair(CA)}
    foreign = etcd | {"tlsConfig": other_ca | {"clientCertificate": inline_pair(CLIENT)}}
    for suffix, spec in (("sql", SQL), ("foreign", foreign), ("twin", etcd)):
        api.add_datastore(f"{name}-{suffix}", spec)
    server.store.pass_checks()
    for store, spec in (("etcd", etcd), (f"{name}-foreign", foreign)):
        store_id = expect(api.get(f"/datastores/{store}"), 200)["id"]
        sealed = server.store.vault.seal(DATASTORE_ACCESS, store_id, access_to(spec))
        server.store.sql("UPDATE datastores SET sealed_access = :sealed WHERE id = :id", sealed=sealed, id=store_id)

    def create(*suffixes, own="etcd"):
        overrides = [{"resource": "/events", "dataStore": f"{name}-{suffix}"} for suffix in suffixes]
        return api.post("/tenants", json={"name": name, "spec": {"dataStore": own, "dataStoreOverrides": overrides}})

    first = "spec.dataStoreOverrides[0].dataStore"
    assert "only etcd" in faults(create("sql"))[first]
    assert "another CA" in faults(create("foreign"))[first]
    assert list(faults(create("missing"))) == [first]
    assert faults(create("twin", "twin")) == {"spec.dataStoreOverrides[1].resource": "is listed twice"}
    assert "to be etcd" in faults(create("twin", own=f"{name}-sql"))["spec.dataStoreOverrides"]
    expect(create("twin"), 202)
    assert "dataStoreOverrides" in expect(api.delete(f"/datastores/{name}-twin"), 409)["detail"]


def test_a_tenant_is_not_placed_on_the_datastore_of_its_override(api, name):
    api.make("plans", name=name, dataStores=["etcd", "spare"])
    for events, own in (("etcd", "spare"), ("spare", "etcd")):
        spec = {"dataStoreOverrides": [{"resource": "/events", "dataStore": events}]}
        dry = api.post("/tenants?dryRun=true", json={"name": name, "plan": name, "spec": spec})

        assert expect(dry, 202)["status"]["dataStore"] == own

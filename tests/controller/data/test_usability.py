"""A datastore is Ready only if a tenant could use it as it is set up."""

from ipaddress import IPv4Address

from planeyard_sandbox.stores.postgresql import Postgresql
from planeyard_worker.controllers.datastore.controller import DataStoreController
from tests.support.clients.rest import expect, ready_condition
from tests.support.servers.stores import names_in


def refusal_of(installation, name, spec):
    installation.api.add_datastore(name, spec)
    store = installation.until(lambda: ready_condition(installation.api.datastore(name)), "it is checked")
    assert store["status"] == "False"
    return store


def test_where_a_databases_owner_does_not_own_its_schema_the_admin_must_be_able_to_grant_it(
    installation, api, own_server, clock, until
):
    server = own_server(Postgresql)
    with server.superuser() as root:
        root.execute("CREATE ROLE cloud_admin; ALTER DATABASE template0 ALLOW_CONNECTIONS true")
    with server.superuser("template0") as template:
        template.execute("ALTER SCHEMA public OWNER TO cloud_admin")
    before = names_in(server)

    refusal = refusal_of(installation, "azure", server.spec())

    assert (refusal["reason"], "the schema public" in refusal["message"]) == ("UnusableByTenants", True)
    assert names_in(server) == before
    with server.superuser() as root:
        root.execute("GRANT cloud_admin TO keeper")
    clock.move(seconds=31)
    until(lambda: api.datastore("azure")["status"]["ready"], "it is tried again")
    tenant = api.settle(api.create("acme", spec={"dataStore": "azure"}))
    installation.inside(tenant)("create", "configmap", "stored")


def test_a_store_that_has_failed_its_daily_trial_stays_unready_through_an_edit(api, own_server, clock, until):
    server = own_server(Postgresql)
    api.add_datastore("daily", server.spec())
    until(lambda: api.datastore("daily")["status"]["ready"], "it is accepted")
    with server.superuser() as root:
        root.execute("ALTER DATABASE template0 IS_TEMPLATE false")
    clock.move(hours=25)
    until(lambda: ready_condition(api.datastore("daily"))["reason"] == "UnusableByTenants", "it is tried again")

    expect(api.patch("/datastores/daily", json={"spec": {"sizeLimit": "1Gi"}}), 202)

    until(lambda: api.datastore("daily")["status"]["observedGeneration"] == 2, "the change is checked")
    assert ready_condition(api.datastore("daily"))["reason"] == "UnusableByTenants"


def test_a_certificate_that_names_no_address_is_taken_only_if_the_datastore_says_so(
    installation, api, own_server, until
):
    server = own_server(Postgresql)
    # This leads to the server, and is not the address that its certificate names.
    mapped = "::ffff:" + IPv4Address(server.host).packed.hex(":", 2)
    spec = server.spec() | {"endpoints": [f"[{mapped}]:{server.port}"]}

    assert "TLS handshake" in refusal_of(installation, "cloud", spec)["message"]
    expect(api.patch("/datastores/cloud", json={"spec": {"tlsConfig": {"verifyHostname": False}}}), 202)
    until(lambda: api.datastore("cloud")["status"]["ready"], "the CA is enough")
    tenant = api.settle(api.create("acme", spec={"dataStore": "cloud"}))
    installation.inside(tenant)("create", "configmap", "stored")


def test_mysql_that_wants_tls_is_not_ready_without_a_tls_config(installation, cluster):
    spec = cluster.store("mysql").spec()
    del spec["tlsConfig"]

    assert "require_secure_transport" in refusal_of(installation, "plain", spec)["message"]


def test_an_edit_has_no_verdict_until_its_own_settings_have_been_tried(installation, api, cluster, cluster_outage):
    login = {"password": {"secretReference": {"name": "absent", "namespace": "default", "keyPath": "password"}}}
    installation.register("edited", cluster.store("postgresql"))

    with cluster_outage():
        store = expect(api.patch("/datastores/edited", json={"spec": {"basicAuth": login}}), 202)
        installation.make_passes(store, 1)

    waiting = expect(api.get("/datastores/edited"), 200)
    assert (waiting["status"]["checkedAt"], waiting["status"]["ready"]) == (None, True)
    assert ready_condition(waiting)["reason"] == "ClusterUnreachable"
    installation.make_passes(store, 1)
    assert ready_condition(api.datastore("edited"))["reason"] == "BasicAuthValidationFailed"


def test_a_check_that_an_edit_has_overtaken_is_not_recorded(installation, api, cluster, monkeypatch):
    store = api.datastore(installation.register("edited", cluster.store("postgresql")))
    check = DataStoreController._check

    def check_and_edit(*arguments):
        checked = check(*arguments)
        expect(api.patch("/datastores/edited", json={"spec": {"adminDatabase": "other"}}), 202)
        return checked

    monkeypatch.setattr(DataStoreController, "_check", check_and_edit)

    installation.make_passes(store, 1)

    edited = expect(api.get("/datastores/edited"), 200)
    assert (edited["status"]["checkedAt"], ready_condition(edited)["reason"]) == (None, "Queued")

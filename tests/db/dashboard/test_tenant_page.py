"""What a tenant's page says and offers in each state."""

import pytest

from tests.db.dashboard.clusters import register
from tests.db.dashboard.observed import observe
from tests.db.dashboard.screens import actions, link, part
from tests.support.clients.dashboard import Screen

VERSION, REPLICAS = "spec.kubernetes.version", "spec.controlPlane.deployment.replicas"
WHILE_BUSY = {"Backup schedule", "Settings", "Maintenance", "Delete"}


@pytest.fixture
def tenant(server, api, project):
    made = api.create("web", project=project)
    server.store.pass_for_changed(made)
    return made


@pytest.fixture
def path(tenant):
    return f"/tenants/{tenant['id']}"


def tone_of_failure(screen):
    return screen.main.find(id="failure")[0].attributes["class"].split()[1]


def test_a_creation_that_was_late_says_that_it_has_recovered(server, api, admin, name):
    tenant = api.create(name)
    server.store.pass_for_changed(tenant, fault="PodsStarting")
    failed = admin.see(f"/tenants/{tenant['id']}")
    observe(server, tenant, "Ready", "Ready", serves=True)
    # A tenant is Ready even while its sign-on or its manifests have the fault that has failed the operation.
    only_ready = admin.see(f"/tenants/{tenant['id']}")
    server.store.sql("UPDATE operations SET recovered_at = now() WHERE tenant_id = :id", id=tenant["id"])

    recovered = admin.see(f"/tenants/{tenant['id']}")

    for screen in (failed, only_ready):
        assert (part(screen, "failure").split(":")[0], tone_of_failure(screen)) == ("Its creation failed", "bad")
    assert (part(recovered, "failure").split(":")[0], tone_of_failure(recovered)) == ("It has recovered", "good")
    assert "Recovered" in admin.see(f"/operations?tenantId={tenant['id']}").text
    observe(server, tenant, "NotReady", "DataStoreUnreachable")
    assert part(admin.see(f"/tenants/{tenant['id']}"), "failure") == ""


def test_a_move_that_was_taken_back_is_not_said_to_have_taken_effect(server, api, admin, tenant, path):
    server.store.pass_for_changed(api.change(tenant, spec={"dataStore": "spare"}), fault="CopyFailed")
    observe(server, tenant, "Ready", "Ready", serves=True)

    assert part(admin.see(path), "failure").startswith("Its move failed, but the tenant has come through it.")


@pytest.mark.parametrize(
    ("phase", "serves", "headline"),
    [
        ("NotReady", True, "Its API still serves"),
        ("Updating", True, "Its API serves while the change is made"),
        ("NotReady", False, "The control plane is not ready"),
        ("Sleeping", False, "The control plane is stopped"),
    ],
)
def test_the_ready_condition_says_whether_the_api_serves(server, admin, tenant, path, phase, serves, headline):
    observe(server, tenant, phase, "ImagePullFailed", serves=serves)

    assert f"Conditions {headline}" in admin.see(path).text


def test_a_suspension_and_its_reason_have_a_banner_from_the_moment_that_it_is_accepted(api, customer, tenant, path):
    assert part(customer.see(path), "suspension") == ""

    api.act(tenant, "suspend", reason="Invoice 7 is unpaid.")

    assert part(customer.see(path), "suspension") == "It is suspended by its provider. The reason: Invoice 7 is unpaid."


def test_with_no_other_version_there_is_no_upgrade_and_nothing_gets_pinned(server, api, admin, name):
    api.make("plans", name=name, spec={"kubernetes": {"version": "v1.35.0"}})
    tenant = api.create(name, plan=name)
    server.store.pass_for_changed(tenant)
    path = f"/tenants/{tenant['id']}"

    forced = Screen(admin.post(f"{path}/upgrade", data={"csrf": admin.csrf, VERSION: "v1.35.0"}))

    assert "Upgrade" not in actions(admin.see(path))
    assert (forced.status, admin.see(f"{path}/upgrade").main.find("form")) == (409, [])
    assert "No other version is on offer" in forced.text
    assert "already" in admin.send_form(f"{path}/scale").errors[REPLICAS]
    assert api.read(tenant)["spec"] == {}


@pytest.mark.parametrize(
    ("change", "gained", "lost"),
    [
        (lambda api, tenant: api.act(tenant, "sleep"), {"Wake"}, {"Sleep"}),
        (lambda api, tenant: api.act(tenant, "suspend"), {"Resume"}, {"Sleep", "Suspend"}),
        (lambda api, tenant: api.change(tenant, deletionProtection=True), set(), {"Delete"}),
        (lambda api, tenant: api.act(tenant, "backups"), set(), {"Back up"}),
    ],
)
def test_only_what_the_state_allows_is_offered(api, admin, tenant, path, change, gained, lost):
    before = set(actions(admin.see(path)))
    change(api, tenant)

    after = set(actions(admin.see(path)))

    assert (after - before, before - after) == (gained, lost)


def test_a_workflow_a_driver_a_plan_and_the_clusters_each_limit_what_is_offered(server, api, admin, tenant, path, name):
    api.add_datastore(name, {"driver": "SQLite", "sqlite": {"ephemeral": True}})
    server.store.pass_checks()
    api.make("plans", name=name, minReplicas=1, maxReplicas=1, spec={"controlPlane": {"deployment": {"replicas": 1}}})
    on_sqlite, starting = api.create(name, plan=name, spec={"dataStore": name}), api.create(f"{name}-new")
    server.store.pass_for_changed(on_sqlite)
    usual = set(actions(admin.see(path)))
    assert (usual >= {"Move", "Back up", "Scale"}, "Relocate" in usual) == (True, False)
    assert [option.text for option in admin.see(f"{path}/move").main.find("option")] == ["spare (etcd)"]
    cluster = register(server, api, name)

    assert set(actions(admin.see(path))) - usual == {"Relocate"}
    assert usual - set(actions(admin.see(f"/tenants/{starting['id']}"))) == {"Move", "Back up"}
    assert usual - set(actions(admin.see(f"/tenants/{on_sqlite['id']}"))) == {
        "Move",
        "Back up",
        "Backup schedule",
        "Scale",
    }
    api.change(tenant, spec={"dataStore": "spare"})
    assert set(actions(admin.see(path))) == WHILE_BUSY | {"Back up", "Suspend"}
    server.store.sql("UPDATE clusters SET deleted_at = now() WHERE id = :id", id=cluster["id"])


def test_an_operation_and_its_events_name_what_it_leads_to(server, api, admin, tenant, path, project):
    assert api.scale(tenant, 3)["operation"]["target"] == "3"
    api.change(tenant, spec={"kubernetes": {"version": "v1.35.0"}})
    api.act(tenant, "rotate")
    api.change(tenant, spec={"dataStore": "spare"})

    for page in (path, f"/operations?project={project}", f"/events?project={project}"):
        for words in (
            "Scale to 3 replicas",
            "Upgrade to v1.35.0",
            "Rotation of the certificates",
            "Move to the datastore spare",
        ):
            assert words in admin.see(page).text, page


def test_a_download_says_what_it_grants_and_a_confirmation_what_it_acts_on(server, admin, tenant, path, project):
    observe(server, tenant, "Ready", "Ready", serves=True)
    server.store.sql(
        "INSERT INTO grants (id, kind, role, tenant_id, created_at, expires_at, bound_at, name) "
        "VALUES (gen_random_uuid(), 'credential', 'viewer', :id, now(), '2099-01-02 03:04Z', now(), 'ann')",
        id=tenant["id"],
    )

    revocation = admin.see(link(admin.see(f"{path}/kubeconfigs"), "Revoke"))

    assert "Download a kubeconfig Admin rights, for 1 day." in part(admin.see(path), "grants")
    assert revocation.main.find("h1")[0].text == "Revoke the viewer kubeconfig of ann"
    assert "valid until 2099-01-02 03:04 UTC" in part(revocation, "subject")
    for screen in (revocation, admin.see(f"{path}/sleep"), admin.see(f"{path}/delete")):
        assert part(screen, "subject").startswith(f"The tenant web of the project {project}.")

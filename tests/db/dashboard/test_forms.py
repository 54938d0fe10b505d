import pytest

from planeyard_core.control_planes.effective import own_files
from planeyard_core.tenants.tables import TenantRow
from tests.db.dashboard.screens import confirm, facts, impact, link, part
from tests.support.clients.rest import expect
from tests.support.specs import deployment

REPLICAS = "spec.controlPlane.deployment.replicas"


@pytest.fixture
def tenant(server, api, name):
    return server.store.pass_for_ready(api.create(name, labels={"a": "1", "b": "2"}, spec=deployment(replicas=2)))


@pytest.fixture
def path(tenant):
    return f"/tenants/{tenant['id']}"


def changed_lines(screen):
    return [line.text for line in screen.main.inside if line.tag in ("ins", "del")]


def test_a_preview_stores_nothing_and_a_form_sent_twice_makes_one_tenant(api, admin, name):
    preview = admin.send_form("/tenants/new", name=name, plan="large", preview="1")
    assert "on the datastore spare" in preview.text
    assert "replicas: 3" in preview.text
    assert api.tenants(name=name) == []

    first, second = admin.send_form(preview), admin.send_form(preview)

    (made,) = api.tenants(name=name)
    assert first.url.path == second.url.path == f"/dashboard/tenants/{made['id']}"
    assert (made["plan"], made["spec"]) == ("large", {})


@pytest.mark.parametrize(
    ("typed", "errors"),
    [
        ({"name": "Not A Name"}, {"name": "must be"}),
        ({"project": "nobody"}, {"project": "there is no project 'nobody'"}),
        ({REPLICAS: "two", "labels": "gold"}, {REPLICAS: "must be a whole number", "labels": "must be key=value"}),
        ({REPLICAS: "99"}, {REPLICAS: "15"}),
        ({"spec": "kubernets: {}"}, {"spec": "spec.kubernets: unknown field; did you mean 'kubernetes'?"}),
        ({"spec": "controlPlane: {deployment: {replicas: 99}}"}, {"spec": "deployment.replicas: Input should be less"}),
        ({"spec": "kubernetes: {version: v1.20.1}"}, {"spec": "spec.kubernetes.version: v1.20.1 is not on offer"}),
        ({"spec": "a: [\n"}, {"spec": "is not valid YAML"}),
        ({"spec": "- a"}, {"spec": "must be one YAML object"}),
        ({"spec": "controlPlane: 1", REPLICAS: "1"}, {REPLICAS: "`controlPlane` in the YAML is not an object"}),
        ({"spec": "controlPlane: {deployment: {replicas: 2}}", REPLICAS: "1"}, {REPLICAS: "another value"}),
    ],
)
def test_errors_stand_beside_their_fields_and_what_was_typed_stays(admin, name, typed, errors):
    screen = admin.send_form("/tenants/new", {"name": name} | typed)

    assert (screen.status, screen.errors.keys()) == (422, errors.keys())
    assert all(words in screen.errors[field] for field, words in errors.items()), screen.errors
    assert {field: screen.fields[field].strip() for field in typed} == {f: text.strip() for f, text in typed.items()}


def test_a_member_is_held_to_its_plan(customer, member, name):
    screen = customer.send_form("/tenants/new", name=name, spec="dataStore: spare")
    assert (screen.status, "is the provider's to set" in screen.errors["spec"]) == (403, True)

    screen = customer.send_form(f"/tenants/{member.create(name)['id']}/spec", spec="dataStore: spare", preview="1")
    assert (screen.status, "is the provider's to set" in screen.errors["spec"]) == (403, True)


def test_a_spec_is_applied_only_after_its_diff_has_been_shown(api, admin, tenant, path):
    first = admin.send_form(f"{path}/spec", spec="controlPlane:\r\n  deployment:\r\n    replicas: 3\r\n")
    assert changed_lines(first) == ["-    replicas: 2", "+    replicas: 3"] * 2
    second = admin.send_form(first, spec="")
    assert changed_lines(second)[-2:] == ["-    replicas: 2", "+    replicas: 1"]
    assert api.read(tenant)["etag"] == tenant["etag"]

    admin.send_form(second)

    assert api.read(tenant)["spec"] == {}


def test_an_addon_that_leaves_the_spec_goes_back_to_the_plan(api, admin, name):
    tenant = api.create(name, plan="complete", spec={"addons": {"coreDNS": {"replicas": 5}}})

    admin.send_form(admin.send_form(f"/tenants/{tenant['id']}/spec", spec="{}"))

    assert api.read(tenant)["effectiveSpec"]["addons"]["coreDNS"]["replicas"] == 2


def test_an_edit_does_not_silently_undo_another(api, admin, tenant, path):
    reviewed = admin.send_form(f"{path}/spec", spec="{}")
    api.scale(tenant, 4)

    refused = admin.send_form(reviewed)

    assert (refused.status, refused.fields["spec"].strip()) == (412, "{}")
    assert "-    replicas: 4" in changed_lines(admin.send_form(refused))
    assert api.read(tenant)["spec"] == deployment(replicas=4)


def test_settings_change_only_what_was_changed(server, api, admin, tenant, path):
    form = admin.see(f"{path}/settings")
    api.change(tenant, externalId="meanwhile", storageQuota="9Gi")
    refused = admin.send_form(form, labels="b=3, c=4", deletionProtection="on")

    admin.send_form(admin.send_form(refused))

    assert (refused.status, api.read(tenant)["labels"]) == (412, {"b": "3", "c": "4"})
    assert api.events(tenantId=tenant["id"])[-1]["data"]["fields"] == ["labels", "deletionProtection"]
    assert "protected" in admin.see(f"{path}/delete").text


@pytest.mark.parametrize(
    ("form", "typed", "kind"),
    [
        *((form, {}, form) for form in ("sleep", "wake", "refresh", "rotate", "suspend", "resume")),
        ("scale", {REPLICAS: "3"}, "scale"),
        ("upgrade", {"spec.kubernetes.version": "v1.35.0"}, "upgrade"),
        ("move", {"spec.dataStore": "spare", "acceptClientRestart": "on"}, "move"),
    ],
)
def test_each_action_starts_its_operation_and_shows_its_stages(api, admin, tenant, path, form, typed, kind):
    if before := {"wake": "sleep", "resume": "suspend"}.get(form):
        tenant = api.act(tenant, before)
    screen = admin.see(f"{path}/{form}")
    if screen.main.find("label"):
        screen = admin.send_form(screen, typed)
    assert f"tenant {tenant['name']}:" in impact(screen)
    assert api.read(tenant)["etag"] == tenant["etag"]

    screen = admin.send_form(screen)

    assert api.read(tenant)["operation"]["kind"] == kind
    assert screen.notice == f"Accepted: {form} {tenant['name']}."
    assert [step.text for step in screen.main.find("li", **{"aria-current": "step"})] == ["Queued"]


def test_an_upgrade_offers_neither_an_earlier_minor_nor_the_present_version(admin, path):
    offered = [option.text for option in admin.see(f"{path}/upgrade").main.find("option")]

    assert offered == ["v1.35.0"]


def test_deleting_and_restoring_need_the_name(server, api, admin, tenant, path, name):
    admin.send_form(f"{path}/back-up")
    (backup,) = expect(api.get(f"{path}/backups"), 200)["items"]
    server.store.pass_for_taken(backup, tenant)
    admin.send_form(f"/tenants/new?fromBackup={backup['id']}", name=f"{name}-clone")
    assert api.tenants(name=f"{name}-clone")[0]["spec"]["controlPlane"] == tenant["spec"]["controlPlane"]

    for form, kind in ((f"/backups/{backup['id']}/restore", "restore"), (f"{path}/delete", "delete")):
        assert admin.send_form(form, confirm="other").errors == {"confirm": f"must be the tenant's name, {name}"}
        reviewed = admin.send_form(form, confirm=name)
        assert f"tenant {name}:" in impact(reviewed)
        assert api.read(tenant)["operation"]["kind"] != kind
        admin.send_form(reviewed)
        assert api.read(tenant)["operation"]["kind"] == kind


def test_a_deleted_tenant_is_undeleted_or_purged_and_an_erased_one_recovered(server, api, admin, tenant, path, name):
    backup = server.store.pass_for_taken(api.act(tenant, "backups"), tenant)
    server.store.pass_for_deleted(api.remove(tenant))
    assert f"/dashboard{path}/undelete" in admin.see("/tenants/deleted").links
    assert "will be erased" in admin.see(path).text

    confirm(admin, f"{path}/undelete")
    assert api.read(tenant)["operation"]["kind"] == "undelete"
    api.remove(tenant)
    assert admin.send_form(f"{path}/purge", confirm="other").errors
    confirm(admin, f"{path}/purge", {"confirm": name})
    assert expect(api.post(f"{path}/undelete"), 409)["reason"] == "TenantPurging"
    server.store.pass_for_deleted(tenant, erased=True)
    admin.send_form(f"/backups/{backup['id']}/recover", cluster="local")
    assert api.read(tenant)["operation"]["kind"] == "recover"


def test_the_quota_of_another_plan_shows_before_it_is_taken(api, admin, path, name):
    api.make("plans", name=name, storageQuota="1Gi")

    assert "+storageQuota: 1Gi" in changed_lines(admin.send_form(f"{path}/settings", plan=name))


def test_a_tenant_gets_a_schedule_of_its_own_and_follows_the_plan_again(api, customer, project, name):
    api.make("plans", name=name, memberFields=["backupSchedule"], backupSchedule={"keep": 3})
    path = f"/tenants/{api.create(name, project=project, plan=name)['id']}"
    form, interval = link(customer.see(path), "Backup schedule"), "backupSchedule.intervalSeconds"

    assert customer.send_form(form, {"backupSchedule.keep": "0"}).errors.keys() == {"backupSchedule.keep"}
    assert facts(confirm(customer, form, {interval: "3600"}))["Backed up"] == "Every 1 h, keeping 3"
    assert facts(confirm(customer, form, {interval: "0"}))["Backed up"] == "On request"
    assert facts(confirm(customer, form, {interval: ""}))["Backed up"] == "Every 24 h, keeping 3"
    etag = api.get(path).json()["etag"]
    confirm(customer, form)
    assert api.get(path).json()["etag"] == etag


def test_files_are_added_edited_and_removed_and_a_secret_one_is_never_shown(server, api, admin, tenant, path):
    def stored():
        with server.store.database.transaction() as session:
            return own_files(session.get_one(TenantRow, tenant["id"]), server.store.vault).contents()

    confirm(admin, f"{path}/files/configMaps/new", {"name": "notes", "key": "a.txt", "content": " one\r\ntwo\r\n"})
    refused = admin.send_form(f"{path}/files/secrets/new", name="login", key="a/b", content="hunter2")
    reviewed = admin.send_form(refused, key=".token")
    listed = admin.send_form(reviewed)

    assert refused.errors.keys() == {"key"}
    assert not any(
        "hunter2" in one.response.text or "aHVudGVyMg" in one.response.text for one in (refused, reviewed, listed)
    )
    assert stored() == {
        "configMaps": {"notes": {"data": {"a.txt": " one\ntwo\n"}}},
        "secrets": {"login": {"data": {".token": "aHVudGVyMg=="}}},
    }
    assert "notes/a.txt ConfigMap Edit Remove login/.token Secret" in part(listed, "files")
    for typed, field in (
        ({"name": "Notes"}, "name"),
        ({"key": "a.txt"}, "key"),
        ({"content": "x" * 600_000}, "content"),
    ):
        screen = admin.send_form(f"{path}/files/configMaps/new", {"name": "notes", "key": "b", "content": "x"} | typed)
        assert screen.errors.keys() == {field}
    assert admin.see(link(listed, "Edit")).fields["content"] == " one\ntwo\n"
    confirm(admin, link(listed, "Edit"), {"content": "three"})
    admin.send_form(f"{path}/files/secrets/login/.token/remove")
    assert stored() == {"configMaps": {"notes": {"data": {"a.txt": "three"}}}, "secrets": {}}

import pytest

from tests.db.dashboard.screens import confirm, impact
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
    assert "protected" in admin.send_form(f"{path}/delete", confirm=tenant["name"]).text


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
    screen = admin.see(f"{path}/{form}")
    if screen.main.find("label"):
        screen = admin.send_form(screen, typed)
    assert f"tenant {tenant['name']}:" in impact(screen)
    assert api.read(tenant)["etag"] == tenant["etag"]

    screen = admin.send_form(screen)

    assert api.read(tenant)["operation"]["kind"] == kind
    assert [step.text for step in screen.main.find("li", **{"aria-current": "step"})] == ["Queued"]


def test_an_upgrade_offers_no_earlier_minor(admin, path):
    offered = [option.text for option in admin.see(f"{path}/upgrade").main.find("option")]

    assert (offered[0], "v1.35.0" in offered, "v1.33.4" in offered) == ("v1.34.3", True, False)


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


def test_a_datastore_is_added_and_edited_without_its_password_showing(server, api, admin, name):
    typed = {"name": name, "spec.basicAuth.username.content": "u", "spec.basicAuth.password.content": "hunter2"}
    refused = admin.send_form("/datastores/new", typed)
    admin.send_form(refused, typed | {"spec.endpoints": "a.test:5432, b.test:5432"})
    path = f"/datastores/{expect(api.get(f'/datastores/{name}'), 200)['id']}"
    editor = admin.see(f"{path}/edit")
    admin.send_form(admin.send_form(editor, settings=editor.fields["settings"].replace("b.test", "c.test")))
    admin.send_form(f"{path}/placement", {"spec.cordoned": "on", "spec.capacity": "7"})

    assert refused.errors.keys() == {"spec.endpoints"}
    assert not any(secret in s.response.text for s in (refused, editor) for secret in ("hunter2", "aHVudGVyMg"))
    spec = api.get(path).json()["spec"]
    assert (spec["endpoints"], spec["cordoned"], spec["capacity"]) == (["a.test:5432", "c.test:5432"], True, 7)
    admin.send_form(f"{path}/delete", confirm=name)
    assert api.get(path).status_code == 404


def test_a_plan_is_made_and_edited_and_keeps_its_files(api, admin, name):
    admin.send_form("/plans/new", name=name, maxReplicas="4")
    plan = expect(api.patch(f"/plans/{name}", json={"files": {"secrets": {"s": {"stringData": {"k": "v"}}}}}), 200)
    editor = admin.see(f"/plans/{plan['id']}/edit")

    reviewed = admin.send_form(editor, settings=editor.fields["settings"].replace("maxReplicas: 4", "maxReplicas: 5"))
    admin.send_form(reviewed)

    assert changed_lines(reviewed) == ["-maxReplicas: 4", "+maxReplicas: 5"]
    edited = api.get(f"/plans/{name}").json()
    assert {field for field in plan if plan[field] != edited[field]} == {"maxReplicas", "etag", "updatedAt"}


def test_a_project_gets_a_quota_and_a_key_that_is_shown_once(api, admin, name):
    admin.send_form("/projects/new", {"name": name, "quota.tenants": "2", "quota.replicas": "6"})
    admin.send_form(f"/projects/{api.get(f'/projects/{name}').json()['id']}/edit", {"quota.tenants": ""})
    key = admin.send_form(f"/keys/new?project={name}", name="portal").main.find(id="secret")[0].text

    as_member = {"Authorization": f"Bearer {key}"}
    assert api.get(f"/projects/{name}", headers=as_member).json()["quota"] == {"replicas": 6}
    listed = admin.see(f"/keys?project={name}")
    assert key not in listed.response.text
    admin.send_form(next(link for link in listed.links if link.endswith("/revoke")))
    assert api.get("/tenants", headers=as_member).status_code == 401


def test_a_webhook_is_made_paused_given_a_new_secret_and_deleted(api, admin, name):
    assert "not a public address" in admin.send_form("/webhooks/new", name=name, url="http://127.0.0.1/").errors["url"]
    made = admin.send_form("/webhooks/new", name=name, url="https://a.example.test", eventTypes="tenant.*")
    path = f"/webhooks/{api.get(f'/webhooks/{name}').json()['id']}"
    admin.send_form(f"{path}/edit", paused="on", eventTypes="")
    renewed = admin.send_form(f"{path}/rotate")

    assert len({screen.main.find(id="secret")[0].text for screen in (made, renewed)}) == 2
    assert (api.get(path).json()["paused"], api.get(path).json()["eventTypes"]) == (True, [])
    admin.send_form(f"{path}/delete", confirm=name)
    assert api.get(path).status_code == 404


def test_the_quota_of_another_plan_shows_before_it_is_taken(api, admin, path, name):
    api.make("plans", name=name, storageQuota="1Gi")

    assert "+storageQuota: 1Gi" in changed_lines(admin.send_form(f"{path}/settings", plan=name))


def test_a_warm_pool_is_sized_and_shows_its_counts_and_what_holds_it_up(server, api, admin, customer, name):
    plan = api.make("plans", name=name)

    assert "0 of 4 ready" in admin.send_form(f"/plans/{plan['id']}/pool", warmPool="4").text
    api.create(name, plan=name)
    server.store.sql("UPDATE pools SET message = 'No room here.' WHERE plan_id = :id", id=plan["id"])

    for page in ("/plans", "/dashboard"):
        assert "0 warm, 1 cold" in admin.see(page).text
        assert "No room here." in admin.see(page).text
        assert "warm" not in customer.see(page).text.lower()
    api.patch(f"/plans/{name}", json={"warmPool": 0})

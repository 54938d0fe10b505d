from planeyard_core.plans.member_fields import MemberField
from tests.db.dashboard.screens import confirm, part
from tests.support.clients.rest import expect

INTERVAL = "backupSchedule.intervalSeconds"


def test_a_plan_is_made_with_its_replicas_its_schedule_and_what_members_may_set(api, admin, name):
    form = admin.see("/plans/new")
    typed = {"name": name, "minReplicas": "2", "maxReplicas": "1", INTERVAL: "21600", "backupSchedule.keep": "4"}
    boxes = [box.attributes["value"] for box in form.main.find("input", type="checkbox", name="memberFields")]

    refused = admin.send_form(form, typed, memberFields=["region", "backupSchedule"], storageQuota="")
    made = admin.send_form(refused, maxReplicas="3")

    assert sorted(boxes) == sorted(MemberField)
    assert refused.errors.keys() == {"maxReplicas"}
    plan = api.plan(name)
    assert (plan["minReplicas"], plan["memberFields"], plan["storageQuota"]) == (2, ["region", "backupSchedule"], None)
    assert plan["backupSchedule"] == {"intervalSeconds": 21600, "keep": 4}
    assert (made.notice, made.url.fragment) == (f"The plan {name} is created.", f"plan-{name}")
    assert "Backed upEvery 6 h, keeping 4" in part(made, f"plan-{name}")
    assert admin.see("/plans").notice == ""


def test_an_edit_changes_only_what_was_edited(api, admin, name):
    window = {"start": "02:00", "timeZone": "UTC", "days": ["Sun", "Sat"]}
    settings = {"maintenanceWindow": window, "backupSchedule": {"intervalSeconds": 900}, "egressCidrs": ["10.0.0.0/8"]}
    files = {"secrets": {"s": {"stringData": {"k": "v"}}}}
    plan = api.make(
        "plans", name=name, files=files, memberFields=["spec.audit", "region"], dataStores=["spare", "etcd"], **settings
    )
    form = f"/plans/{plan['id']}/edit"

    reviewed = admin.send_form(form, maxReplicas="5")
    admin.send_form(reviewed)

    assert [line.text for line in reviewed.main.inside if line.tag in ("ins", "del")] == [
        "-maxReplicas: 15",
        "+maxReplicas: 5",
    ]
    edited = api.plan(name)
    assert {field for field in plan if plan[field] != edited[field]} == {"maxReplicas", "etag", "updatedAt"}
    confirm(
        admin,
        form,
        {INTERVAL: "", "memberFields": ""} | {f"maintenanceWindow.{key}": "" for key in (*window, "durationMinutes")},
    )
    assert [api.plan(name)[field] for field in ("backupSchedule", "memberFields", "maintenanceWindow")] == [
        None,
        [],
        None,
    ]


def test_the_errors_of_a_manifest_stand_beside_what_was_typed(api, admin, name):
    form = f"/plans/{api.make('plans', name=name)['id']}/manifests/new"
    good = "{apiVersion: v1, kind: Namespace, metadata: {name: cni}}"

    assert admin.send_form(form, name="cni", content="kind: [").errors.keys() == {"content"}
    assert admin.send_form(form, name="Not a name", content=good).errors.keys() == {"name"}


def test_a_plan_gets_a_file(api, admin, name):
    plan = api.make("plans", name=name)

    saved = admin.send_form(f"/plans/{plan['id']}/files/secrets/new", name="login", key="token", content="hunter2")

    assert expect(api.get(f"/plans/{name}"), 200)["files"]["secrets"] == {"login": {"keys": ["token"]}}
    assert "login/token Secret" in part(saved, f"plan-{name}")


def test_what_is_in_use_says_so_before_it_asks_for_a_name(api, admin, name):
    plan = api.make("plans", name=name)
    api.create(name, plan=name)

    for path in (f"/plans/{plan['id']}/delete", "/plans/versions/v1.34.3/withdraw"):
        screen = admin.see(path)
        assert (screen.main.find("form"), len(screen.main.find(role="alert"))) == ([], 1)
    assert "Delete" not in part(admin.see("/plans"), "plan-standard")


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

"""The rollout's own controller. No pass runs here, so the tests end the tenants' operations as passes would."""

from datetime import UTC, datetime
from uuid import UUID

import pytest

from planeyard_core.rollouts.automatic import start_automatic_rollouts
from tests.support.clients.rest import expect, faults, reason
from tests.support.clients.rollouts import members_of, progress_of, read_rollout, start_rollout
from tests.support.servers.clock import standing_clock
from tests.support.servers.worker import worker_without_cluster
from tests.support.specs import ASLEEP, deployment, version

OLD, NEW = "v1.34.3", "v1.34.4"
UPGRADE = {"version": NEW}
SUNDAY = {"days": ["Sun"], "start": "02:00", "timeZone": "Europe/Berlin"}


class Fleet:
    def __init__(self, store, api, runner):
        self.store, self.api, self.runner = store, api, runner

    def look(self, rollout):
        """Makes passes until one begins nothing. Returns the tenants whose turn it is."""
        is_due = "SELECT 1 FROM work WHERE subject_id = :id AND due_at <= now()"
        self.store.sql("UPDATE work SET due_at = now() WHERE subject_id = :id", id=rollout["id"])
        while self.store.sql(is_due, id=rollout["id"]):
            self.runner.reconcile(UUID(rollout["id"]))
        return {name: member for name, member in members_of(self.api, rollout).items() if member["state"] == "running"}

    def run(self, rollout, failing=()):
        """Ends each tenant's operation until no other has its turn. Returns their names, in the groups that had it."""
        groups = []
        while running := self.look(rollout):
            groups.append("".join(running))
            for name, member in running.items():
                self.store.pass_for_changed(member, "ContainerFailing" if name in failing else None)
        return groups

    def state(self, rollout):
        return read_rollout(self.api, rollout)["state"]

    def act(self, rollout, verb, **fields):
        return expect(self.api.post(f"/rollouts/{rollout['id']}/{verb}", json=fields), 200)


@pytest.fixture
def clock(store):
    with standing_clock(store, datetime(2027, 3, 24, 12, tzinfo=UTC)) as standing:
        yield standing


@pytest.fixture
def fleet(store, clock, api):
    assert store.key
    store.sql("UPDATE api_keys SET requests_per_minute = 1000000")
    expect(api.patch("/plans/standard", json={"spec": version(OLD)}), 200)
    api.make("versions", name=NEW)
    with worker_without_cluster(store) as runner:
        yield Fleet(store, api, runner)


def versions(api):
    return {tenant["name"]: tenant["effectiveSpec"]["kubernetes"]["version"] for tenant in api.tenants()}


def test_waves_follow_a_canary_that_serves_and_each_tenant_is_changed_once(api, fleet, serving):
    serving("a", spec=ASLEEP)
    tenants = [serving(name) for name in "bcdefgh"]
    rollout = start_rollout(api, UPGRADE, waves=[1, "25%", 3], maxParallel=2)

    assert fleet.run(rollout) == ["b", "ac", "de", "f", "gh"]

    assert (fleet.state(rollout), set(versions(api).values())) == ("completed", {NEW})
    assert [member["wave"] for member in members_of(api, rollout).values()] == [2, 1, 2, 3, 3, 3, 4, 4]
    operations = api.get("/operations", params={"rolloutId": rollout["id"]}).json()["items"]
    assert sorted((one["tenantName"], one["kind"]) for one in operations) == [(name, "upgrade") for name in "abcdefgh"]
    # The version is not pinned, and the plan's older one does not take it back.
    refreshed = api.act(tenants[0], "refresh")
    assert (refreshed["spec"], refreshed["effectiveSpec"]["kubernetes"]["version"]) == ({}, NEW)


def test_a_failed_canary_pauses_it_whatever_max_failures_is_and_is_tried_again_first(api, fleet, serving):
    for name in "abc":
        serving(name)
    rollout = start_rollout(api, UPGRADE, maxFailures=5)

    assert fleet.run(rollout, failing="a") == ["a"]
    assert "The canary a has failed" in read_rollout(api, rollout)["message"]
    assert progress_of(api, rollout) == {"a": ("failed", "ContainerFailing")} | dict.fromkeys(
        "bc", ("waiting", "RolloutPaused")
    )
    fleet.act(rollout, "resume")
    assert (fleet.run(rollout, failing="a"), fleet.state(rollout)) == (["a"], "paused")
    fleet.act(rollout, "resume", skipFailed=True)
    assert (fleet.run(rollout, failing="b"), versions(api)["c"]) == (["b"], OLD)
    assert [event["type"] for event in api.events(type="rollout.*")].count("rollout.paused") == 3


def test_it_pauses_past_max_failures_but_not_for_a_tenant_that_was_broken(api, store, fleet, serving):
    tenants = {name: serving(name) for name in "abcdef"}
    store.pass_for_changed(tenants["b"], "ApiServerUnreachable")
    rollout = start_rollout(api, UPGRADE, waves=[1], maxFailures=1)

    assert (fleet.run(rollout, failing="bce"), fleet.state(rollout)) == (list("abcde"), "paused")

    expect(api.patch(f"/rollouts/{rollout['id']}", json={"maxFailures": 2}), 200)
    fleet.act(rollout, "resume", skipFailed=True)
    assert fleet.run(rollout) == ["f"]
    assert read_rollout(api, rollout)["counts"] == {"waiting": 0, "running": 0, "done": 3, "skipped": 0, "failed": 3}


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("ready_nodes = 1", "NodesNotReady"),
        ("""conditions = jsonb_set(conditions, '{0,status}', '"False"')""", "Ready"),
    ],
)
def test_a_tenant_must_be_seen_healthy_after_its_soak(api, store, clock, fleet, serving, harm, cause):
    for name in "abc":
        serving(name)
    store.sql("UPDATE control_planes SET nodes = 3, ready_nodes = 3")
    rollout = start_rollout(api, UPGRADE, soakSeconds=60, waves=[1])
    store.pass_for_changed(fleet.look(rollout)["a"])

    clock.move(seconds=61)
    assert fleet.look(rollout)["a"]["reason"] == "Soaking"
    store.sql("UPDATE tenants SET observed_at = now()")
    store.pass_for_changed(fleet.look(rollout)["b"])
    store.sql(f"UPDATE control_planes SET {harm}")
    clock.move(seconds=361)
    store.sql("UPDATE tenants SET observed_at = now()")

    assert not fleet.look(rollout)
    assert progress_of(api, rollout) == {
        "a": ("done", "Healthy"),
        "b": ("failed", cause),
        "c": ("waiting", "RolloutPaused"),
    }


def test_each_tenant_that_is_left_out_has_its_reason_as_the_dry_run_has_said(api, store, fleet, serving):
    made = {
        name: serving(name, spec=version(own))
        for name, own in {"done": "v1.35.0", "old": "v1.33.4", "busy": OLD}.items()
    }
    serving("fine")
    api.scale(made["busy"], 2)
    request = {"selector": {}, "change": {"version": "v1.35.0"}, "soakSeconds": 0}
    before = api.tenants(), api.events()

    trial = expect(api.post("/rollouts", json=request, params={"dryRun": True}), 202)

    assert ((api.tenants(), api.events()), api.get("/rollouts").json()["items"]) == (before, [])
    told = {member["name"]: (member["state"], member["reason"]) for member in trial["tenants"]}
    skipped = {"done": ("skipped", "AlreadyDone"), "old": ("skipped", "InvalidInput")}
    assert told == skipped | {"busy": ("waiting", "OperationInProgress"), "fine": ("waiting", "Queued")}
    assert [trial["impact"][name] for name in ("tenants", "restartsPods", "pausesApi")] == [2, True, False]
    rollout = expect(api.post("/rollouts", json=request), 202)
    assert fleet.run(rollout) == ["fine"]
    assert progress_of(api, rollout) == told | {"fine": ("done", "Healthy")}
    fleet.act(rollout, "cancel")
    assert progress_of(api, rollout)["busy"] == ("skipped", "Cancelled")
    assert reason(api.post(f"/rollouts/{rollout['id']}/resume")) == "RolloutEnded"
    older = start_rollout(api, {"version": OLD}, selector={"tenantIds": [made["done"]["id"]]})
    assert (fleet.run(older), progress_of(api, older)) == ([], {"done": ("skipped", "AlreadyNewer")})


def test_windows_hold_back_a_rollout_unless_it_is_urgent_and_never_a_customer(api, clock, fleet, serving):
    expect(api.patch("/plans/standard", json={"maintenanceWindow": SUNDAY}), 200)
    tenants = [serving("a"), serving("b", maintenanceWindow=SUNDAY | {"days": ["Mon"]}), serving("c")]
    rollout = start_rollout(api, UPGRADE, waves=[1])

    assert fleet.run(rollout) == []
    assert members_of(api, rollout)["a"]["message"] == "Its maintenance window opens at 2027-03-28 01:00 UTC."
    assert api.change(tenants[2], spec=version(NEW))["operation"]["kind"] == "upgrade"
    fleet.store.pass_for_changed(tenants[2])
    clock.set(datetime(2027, 3, 28, 0, 59, tzinfo=UTC))
    assert fleet.run(rollout) == []
    clock.move(minutes=1)
    assert (fleet.run(rollout), progress_of(api, rollout)["b"]) == (["a"], ("waiting", "OutsideWindow"))
    expect(api.patch(f"/rollouts/{rollout['id']}", json={"urgent": True}), 200)
    assert (fleet.run(rollout), fleet.state(rollout)) == (["b"], "completed")


def test_automatic_upgrades_take_the_newest_patch_by_a_rollout_and_respect_a_cancellation(api, store, fleet, serving):
    def automatic():
        with store.database.transaction() as session:
            start_automatic_rollouts(session)
        return api.get("/rollouts").json()["items"]

    serving("a"), serving("b", autoUpgrade=False), serving("c", spec=version("v1.33.4"))
    assert automatic() == []
    expect(api.patch("/plans/standard", json={"autoUpgrade": True}), 200)
    (first,) = automatic()
    serving("d")
    assert (len(automatic()), list(members_of(api, first)), first["change"]) == (1, ["a", "d"], UPGRADE)
    assert (fleet.run(first, failing="a"), len(automatic())) == (["a"], 1)

    api.make("versions", name="v1.34.5")
    second, outdated = automatic()
    assert (outdated["state"], list(members_of(api, second))) == ("cancelled", ["a", "d"])
    fleet.act(second, "cancel")
    assert (len(automatic()), versions(api)) == (2, {"a": NEW, "b": OLD, "c": "v1.33.4", "d": OLD})


def test_a_refresh_brings_the_tenants_that_are_behind_their_plan_up_to_date(api, fleet, serving):
    serving("a"), serving("b", plan="complete")
    expect(api.patch("/plans/complete", json={"description": "Only words", "maxReplicas": 4}), 200)
    expect(api.patch("/plans/standard", json={"spec": deployment(replicas=2)}), 200)
    serving("c")

    rollout = start_rollout(api, {"refresh": True}, selector={"behindPlan": True})

    assert (fleet.run(rollout), api.tenants(behindPlan=True)) == (["a"], [])
    assert fleet.run(start_rollout(api, {"plan": "complete"}, waves=["100%"])) == ["ac"]
    assert len(api.tenants(plan="complete")) == 3


def test_a_drain_cordons_and_keeps_tenants_in_their_region(api, store, fleet, serving, add_cluster):
    add_cluster("fra", region="eu")
    add_cluster("nyc", region="us")
    serving("a", cluster="fra")
    rollout = expect(api.post("/clusters/fra/drain", json={"acceptNewEndpoint": True}), 202)
    assert (api.get("/clusters/fra").json()["cordoned"], reason(api.post("/clusters/fra/drain"))) == (
        True,
        "DrainInProgress",
    )
    assert (fleet.look(rollout), progress_of(api, rollout)) == ({}, {"a": ("waiting", "NoRoom")})

    add_cluster("ams", region="eu")
    store.sql("UPDATE rollout_tenants SET retry_at = NULL")

    assert (list(fleet.look(rollout)), [tenant["cluster"] for tenant in api.tenants()]) == (["a"], ["ams"])


def test_the_drain_of_a_lost_cluster_waits_for_no_canary_window_or_operation(api, store, fleet, serving, add_cluster):
    serving("a", maintenanceWindow=SUNDAY), serving("b"), api.create("c")
    add_cluster("fra")
    store.sql("UPDATE clusters SET fault_reason = 'ClusterUnreachable' WHERE name = 'local'")

    rollout = expect(api.post("/clusters/local/drain", json={"acceptNewEndpoint": True}), 202)

    assert (list(fleet.look(rollout)), len(api.tenants(cluster="fra"))) == (list("abc"), 3)


def test_a_datastores_drain_moves_its_tenants_and_says_that_they_pause(api, fleet, serving):
    serving("a")
    expect(api.patch("/plans/standard", json={"dataStores": None}), 200)
    trial = expect(api.post("/datastores/etcd/drain", params={"dryRun": True}), 202)
    assert (trial["impact"]["pausesApi"], api.get("/datastores/etcd").json()["spec"].get("cordoned")) == (True, None)

    fleet.look(expect(api.post("/datastores/etcd/drain"), 202))

    (tenant,) = api.tenants()
    assert (tenant["operation"]["kind"], tenant["effectiveSpec"]["dataStore"]) == ("move", "spare")
    assert api.get("/datastores/etcd").json()["spec"]["cordoned"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"change": {}}, "change"),
        ({"change": {"refresh": True, "plan": "large"}}, "change"),
        ({"change": {"version": "v1.34.9"}}, "change.version"),
        ({"change": {"cluster": "local"}, "rehearse": True}, "rehearse"),
        ({"selector": {"plan": "typo"}}, "selector.plan"),
        ({"selector": {"project": "typo"}}, "selector.project"),
        ({"selector": {"tenantIds": []}}, "selector.tenantIds"),
        ({"selector": {"tenantIds": [str(UUID(int=1))]}}, "selector.tenantIds[0]"),
        ({"selector": None}, "selector"),
        *(({"waves": [1, size]}, "waves[1]") for size in (0, "0%", "101%", 1.5, True, "half")),
    ],
)
def test_a_slip_is_refused_by_its_field(api, fields, field):
    assert list(faults(api.post("/rollouts", json={"selector": {}, "change": {"refresh": True}} | fields))) == [field]


def test_a_tenant_that_was_upgraded_in_its_sleep_is_not_taken_for_one_whose_upgrade_has_failed(
    api, store, fleet, serving
):
    tenant = serving("a")
    store.pass_for_changed(api.scale(tenant, 0))
    assert fleet.run(start_rollout(api, UPGRADE)) == ["a"]

    store.pass_for_changed(api.act(tenant, "refresh"))
    back = start_rollout(api, {"version": OLD})

    assert (fleet.run(back), progress_of(api, back), versions(api)) == (
        [],
        {"a": ("skipped", "AlreadyNewer")},
        {"a": NEW},
    )


@pytest.mark.parametrize(("spec", "result"), [(version(OLD), ("skipped", "Undone")), (ASLEEP, ("done", "Changed"))])
def test_a_canary_whose_owner_undoes_the_change_or_stops_its_pods_proves_nothing(
    api, store, fleet, serving, spec, result
):
    tenants = [serving(name) for name in "abcd"]
    rollout = start_rollout(api, UPGRADE, waves=[1, "100%"])
    fleet.look(rollout)

    store.pass_for_changed(api.change(tenants[0], spec=spec))

    assert (fleet.run(rollout), progress_of(api, rollout)["a"]) == (["b", "cd"], result)


def test_an_owners_later_changes_neither_pause_the_rollout_nor_hold_it_up(api, store, clock, fleet, serving):
    a, b, c, _ = (serving(name) for name in "abcd")
    rollout = start_rollout(api, UPGRADE, soakSeconds=60, waves=[1])
    store.pass_for_changed(fleet.look(rollout)["a"])
    store.pass_for_changed(api.scale(a, 2), "PodsUnschedulable")
    store.pass_for_changed(fleet.look(rollout)["b"])
    for replicas in (2, 3):
        clock.move(seconds=40)
        store.pass_for_changed(api.scale(b, replicas))
    store.pass_for_changed(fleet.look(rollout)["c"])
    api.scale(c, 2)
    clock.move(seconds=661)

    assert list(fleet.look(rollout)) == ["d"]
    assert list(progress_of(api, rollout).values())[:3] == [
        ("failed", "PodsUnschedulable"),
        ("done", "Healthy"),
        ("failed", "KeptChanging"),
    ]


def test_a_canary_that_was_broken_before_pauses_it_too(api, store, fleet, serving):
    for name in "ab":
        store.pass_for_changed(serving(name), "ApiServerUnreachable")
    rollout = start_rollout(api, UPGRADE)

    assert (fleet.run(rollout, failing="ab"), fleet.state(rollout)) == (["a"], "paused")


@pytest.mark.parametrize(("table", "cause"), [("datastores", "DataStoreDown"), ("clusters", "ClusterDown")])
def test_nobody_is_changed_during_an_outage_as_the_dry_run_warns(api, store, fleet, serving, table, cause):
    serving("a")
    store.sql(f"UPDATE {table} SET fault_reason = 'Unreachable'")
    trial = expect(api.post("/rollouts", json={"selector": {}, "change": UPGRADE}, params={"dryRun": True}), 202)
    rollout = start_rollout(api, UPGRADE)

    assert (fleet.run(rollout), progress_of(api, rollout)) == ([], {"a": ("waiting", cause)})
    assert "would wait" in trial["impact"]["warnings"][0]
    store.sql(f"UPDATE {table} SET fault_reason = NULL")
    store.sql("UPDATE rollout_tenants SET retry_at = NULL")
    assert fleet.run(rollout) == ["a"]


def test_a_tenant_that_is_tried_again_gets_the_mended_version_or_plan(api, store, fleet, serving):
    serving("a")
    api.make("plans", name="next", dataStores=["etcd"])
    for change, path, mend in (
        (UPGRADE, f"/versions/{NEW}", {"kineImage": "images.example.test/kine:mended"}),
        ({"plan": "next"}, "/plans/next", {"spec": deployment(replicas=3)}),
    ):
        fleet.run(rollout := start_rollout(api, change), failing="a")
        expect(api.patch(path, json=mend), 200)
        fleet.act(rollout, "resume")
        assert (fleet.run(rollout), fleet.state(rollout)) == (["a"], "completed")

    assert store.sql("SELECT images->>'kine', replicas FROM control_planes") == [("images.example.test/kine:mended", 3)]


def test_a_drain_takes_up_an_interrupted_tenant_again_and_leaves_one_that_has_left(
    api, store, fleet, serving, add_cluster
):
    a, b = serving("a"), serving("b")
    add_cluster("fra"), add_cluster("ams")
    rollout = expect(
        api.post("/clusters/local/drain", json={"cluster": "fra", "acceptNewEndpoint": True, "soakSeconds": 0}), 202
    )
    fleet.look(rollout)
    store.pass_for_changed(api.act(a, "suspend"))
    expect(api.post(f"/tenants/{b['id']}/relocate", json={"cluster": "ams", "acceptNewEndpoint": True}), 202)
    assert (api.read(a)["cluster"], list(fleet.look(rollout)), api.read(a)["cluster"]) == ("local", ["a"], "fra")

    store.sql("UPDATE control_planes SET workflow_id = NULL")
    store.pass_for_changed(b)

    assert (fleet.run(rollout), api.read(b)["cluster"]) == (["a"], "ams")


def test_the_drain_of_a_lost_cluster_does_not_wait_for_another_rollout(api, store, fleet, serving, add_cluster):
    serving("a")
    add_cluster("fra")
    fleet.look(start_rollout(api, UPGRADE, soakSeconds=3600))
    store.sql("UPDATE clusters SET fault_reason = 'ClusterUnreachable' WHERE name = 'local'")

    assert list(fleet.look(expect(api.post("/clusters/local/drain", json={"acceptNewEndpoint": True}), 202))) == ["a"]


def test_a_dry_run_tells_of_the_automatic_upgrades_that_it_would_start(api, fleet, serving):
    def impact(method, path, **body):
        found = api.request(method, path, json=body, params={"dryRun": True}).json()["impact"]
        return found["restartsPods"], found["tenants"]

    tenant, _ = serving("a"), serving("b")
    assert impact("POST", "/versions", name="v1.34.5") == (False, 0)
    assert impact("PATCH", f"/tenants/{tenant['id']}", autoUpgrade=True) == (True, 1)
    assert impact("PATCH", "/plans/standard", autoUpgrade=True) == (True, 2)
    serving("c", spec=version(NEW), autoUpgrade=True)
    assert impact("POST", "/versions", name="v1.34.5") == (True, 1)

"""Whom a rollout changes, how it judges them, and when it pauses."""

from uuid import UUID

import pytest

from tests.support.clients.rest import expect, faults, reason
from tests.support.clients.rollouts import members_of, progress_of, read_rollout, start_rollout
from tests.support.servers.rollouts import NEW, OLD, UPGRADE, versions
from tests.support.specs import ASLEEP, deployment, version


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


def test_a_refresh_brings_the_tenants_that_are_behind_their_plan_up_to_date(api, fleet, serving):
    serving("a"), serving("b", plan="complete")
    expect(api.patch("/plans/complete", json={"description": "Only words", "maxReplicas": 4}), 200)
    expect(api.patch("/plans/standard", json={"spec": deployment(replicas=2)}), 200)
    serving("c")

    rollout = start_rollout(api, {"refresh": True}, selector={"behindPlan": True})

    assert (fleet.run(rollout), api.tenants(behindPlan=True)) == (["a"], [])
    assert fleet.run(start_rollout(api, {"plan": "complete"}, waves=["100%"])) == ["ac"]
    assert len(api.tenants(plan="complete")) == 3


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

"""When a rollout may change a tenant, and the rollouts that start by themselves."""

from datetime import UTC, datetime

from planeyard_core.rollouts.automatic import start_automatic_rollouts
from tests.support.clients.rest import expect
from tests.support.clients.rollouts import members_of, progress_of, start_rollout
from tests.support.servers.rollouts import NEW, OLD, SUNDAY, UPGRADE, versions
from tests.support.specs import version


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

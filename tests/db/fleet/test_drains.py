"""The rollouts that empty a cluster or a datastore."""

from tests.support.clients.rest import expect, reason
from tests.support.clients.rollouts import progress_of, start_rollout
from tests.support.servers.rollouts import SUNDAY, UPGRADE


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

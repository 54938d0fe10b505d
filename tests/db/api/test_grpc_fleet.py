"""Clusters, relocation, rollouts and the impact of a dry run, over gRPC."""

import json

import pytest
from google.protobuf import json_format

from planeyard.v1 import clusters_pb2, operations_pb2, rollouts_pb2
from tests.support.servers.registered import TOKEN, cluster_kubeconfig, register_cluster

WINDOW = {"days": ["Sun"], "start": "02:00", "durationMinutes": 240, "timeZone": "Europe/Berlin"}


def as_message(document, kind):
    return json_format.MessageToDict(json_format.ParseDict(document, kind()))


@pytest.fixture
def tenant(server, api, project):
    return server.store.pass_for_ready(api.create("one", project=project, cluster="local"))


def test_a_cluster_is_registered_changed_and_deleted_and_its_kubeconfig_never_returned(rpc, api, name):
    fields = {"name": name, "kubeconfig": cluster_kubeconfig(), "data_stores": ["etcd"], "region": "eu", "capacity": 5}
    made = rpc("CreateCluster", **fields, idempotency_key=name)["cluster"]
    assert made == as_message(api.get(f"/clusters/{name}").json(), clusters_pb2.Cluster)
    assert rpc("CreateCluster", **fields, idempotency_key=name)["cluster"] == made

    values = {"kubeconfig": cluster_kubeconfig({"server": "https://other.example.test"}), "capacity": 0}
    changed = rpc("UpdateCluster", id=name, cluster=values, update_mask={"paths": [*values, "region"]})["cluster"]

    assert (changed["server"], changed["capacity"], "region" in changed) == ("https://other.example.test", 0, False)
    assert TOKEN not in json.dumps([made, changed, rpc("ListClusters")])
    assert list(rpc.refusal("UpdateCluster", id=name, update_mask={"paths": ["kubeconfig"]}).faults) == ["kubeconfig"]
    assert rpc.refusal("DeleteCluster", id=name, etag=made["etag"]).code == "ABORTED"
    rpc("DeleteCluster", id=name, etag=changed["etag"])
    assert rpc.refusal("GetCluster", id=name).code == "NOT_FOUND"


def test_a_tenant_is_placed_by_region_found_by_it_and_relocated(server, rpc, api, project, name):
    register_cluster(api, server.store, name, region=name)
    tenant = server.store.pass_for_ready(rpc("CreateTenant", name="one", project=project, region=name)["tenant"])
    assert [one["cluster"] for one in rpc("ListTenants", region=name, behind_plan=False)["items"]] == [name]
    assert rpc("ListTenants", region=name, behind_plan=True) == {}

    moved = rpc("RelocateTenant", id=tenant["id"], cluster="local", accept_new_endpoint=True)["tenant"]

    listed = rpc("ListOperations", tenant_id=tenant["id"])
    assert (moved["cluster"], [one["kind"] for one in listed["items"]]) == ("local", ["relocate", "create"])
    over_rest = api.get("/operations", params={"tenantId": tenant["id"]}).json()
    assert listed == as_message(over_rest, operations_pb2.ListOperationsResponse)


def test_a_tenant_can_turn_off_what_its_plan_turns_on_and_go_back_to_the_plans(rpc, name):
    window = {"days": ["Sun"], "start": "02:00", "time_zone": "Europe/Berlin"}
    rpc("CreatePlan", name=name, auto_upgrade=True, maintenance_window=window, clusters=["local"])
    tenant = rpc("CreateTenant", name=name, plan=name)["tenant"]

    def update(**values):
        return rpc("UpdateTenant", id=tenant["id"], tenant=values, update_mask={"paths": ["auto_upgrade"]})["tenant"]

    assert (tenant["autoUpgrade"], tenant["maintenanceWindow"]) == (True, WINDOW)
    assert (update(auto_upgrade=False)["autoUpgrade"], update()["autoUpgrade"]) == (False, True)


def test_only_a_dry_run_has_an_impact(rpc, tenant):
    impact = rpc("ScaleTenant", id=tenant["id"], replicas=2, dry_run=True)["tenant"]["impact"]

    field = "spec.controlPlane.deployment.replicas"
    assert impact["changes"] == [{"subject": "tenant one", "field": field, "before": "1", "after": "2"}]
    assert "impact" not in rpc("ScaleTenant", id=tenant["id"], replicas=2)["tenant"]


def test_waves_are_text_in_messages_and_numbers_or_percentages_in_json(rpc, api, tenant):
    request = {"selector": {"tenant_ids": [tenant["id"]], "behind_plan": False}, "change": {"refresh": True}}

    rollout = rpc("CreateRollout", **request, waves=["2", "50%"], soak_seconds=0)["rollout"]

    over_rest = api.get(f"/rollouts/{rollout['id']}").json()
    assert (over_rest["waves"], over_rest["soakSeconds"]) == ([2, "50%"], 0)
    assert rollout == as_message(over_rest | {"waves": ["2", "50%"]}, rollouts_pb2.Rollout)
    assert rpc("ListRollouts", page_size=1)["items"] == [rollout]
    assert list(rpc.refusal("CreateRollout", **request, waves=["1", "half"]).faults) == ["waves[1]"]


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({}, "selector"),
        ({"selector": {"project": ""}}, "selector.project"),
        ({"selector": {"tenant_ids": []}}, "selector.tenantIds"),
    ],
    ids=["none", "blank", "no ids"],
)
def test_a_selector_that_was_left_out_or_left_blank_does_not_select_everyone(rpc, fields, fault):
    assert list(rpc.refusal("CreateRollout", change={"refresh": True}, **fields).faults) == [fault]


def test_a_rollout_is_tried_changed_paused_resumed_and_cancelled(rpc, tenant, project):
    request = {"selector": {"project": project}, "change": {"refresh": True}}
    trial = rpc("CreateRollout", **request, dry_run=True)["rollout"]
    assert ([one["tenantId"] for one in trial["tenants"]], trial["impact"]["tenants"]) == ([tenant["id"]], 1)
    it = {"id": rpc("CreateRollout", **request, urgent=True, max_failures=3)["rollout"]["id"]}

    mask = {"paths": ["urgent", "max_parallel"]}
    changed = rpc("UpdateRollout", **it, rollout={"max_parallel": 2}, update_mask=mask)["rollout"]

    assert ("urgent" in changed, changed["maxParallel"], changed["maxFailures"]) == (False, 2, 3)
    assert rpc.refusal("UpdateRollout", **it, update_mask={"paths": ["waves"]}).faults == {"waves": "cannot be changed"}
    rpc("PauseRollout", **it)
    assert rpc("GetRollout", **it, wait=600)["rollout"]["state"] == "paused"
    assert rpc("ResumeRollout", **it, skip_failed=True)["rollout"]["state"] == "running"
    assert rpc("CancelRollout", **it)["rollout"]["counts"] == {"skipped": 1}
    assert [one["reason"] for one in rpc("ListRolloutTenants", **it, state="skipped")["items"]] == ["Cancelled"]
    assert rpc.refusal("PauseRollout", **it).reason == "RolloutEnded"


def test_the_drain_of_a_lost_cluster_is_hasty_only_where_the_request_says_nothing(api, server, rpc, name):
    register_cluster(api, server.store, name)
    server.store.sql("UPDATE clusters SET fault_reason = 'Unreachable' WHERE name = :name", name=name)

    rollout = rpc("DrainCluster", id=name, cluster="local", urgent=False, max_failures=0)["rollout"]

    assert (rollout["waves"], rollout.keys() & {"urgent", "maxFailures"}) == (["100%"], set())
    assert (rollout["change"], rpc("GetCluster", id=name)["cluster"]["cordoned"]) == ({"cluster": "local"}, True)
    assert rpc.refusal("DrainCluster", id=name).reason == "DrainInProgress"


def test_a_datastore_is_drained(rpc):
    rollout = rpc("DrainDataStore", id="spare", accept_client_restart=True)["rollout"]

    assert rollout["change"] == {"leave": "dataStore", "acceptClientRestart": True}
    assert rpc("GetDataStore", id="spare")["dataStore"]["spec"]["cordoned"] is True

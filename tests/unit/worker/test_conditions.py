import pytest

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.conditions import ConditionState
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.schemas import WorkflowKind
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_worker.controllers.control_plane.state import Observed, ObservedInside, ObservedRemoval
from planeyard_worker.controllers.control_plane.status.conditions import conditions_of, ready_condition
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.kube.errors import RefusedError, UnreachableError
from tests.support.rendering import NOW, render

RENDERED = render({})
URL = RENDERED.blueprint.url(RENDERED.addresses.cluster_ip)
ROLLED_OUT, STARTING = ConditionState(True, "RolledOut", ""), ConditionState(False, "PodsStarting", "")
DOWN, IS_FULL = DataStoreError("DataStoreUnreachable", ""), DataStoreError("DataStoreFull", "")
BLOCKED = ObservedInside(was_reconciled=True, error=RefusedError(403, "no"))
NO_PODS = {"spec": {"replicas": 0}}


def ready(observed, workflow=None, **columns):
    usual = {
        "deployment": {"spec": {"replicas": 1}},
        "rollout": ROLLED_OUT,
        "way_in": (RENDERED.blueprint.url(RENDERED.addresses.cluster_ip), None),
    }
    seen = Observed(blueprint=RENDERED.blueprint, addresses=RENDERED.addresses, **usual | observed)
    return ready_condition(ControlPlaneRow(**{"first_ready_at": NOW} | columns), workflow, seen)


def reason(observed, workflow=None, **columns):
    return ready(observed, workflow, **columns).reason


@pytest.mark.parametrize(
    ("observed", "expected"),
    [
        ({}, "Ready"),
        ({"rollout": STARTING}, "PodsStarting"),
        ({"interruption": ConditionState(False, "NameTaken", "")}, "NameTaken"),
        ({"inside": ObservedInside(unreachable={URL: UnreachableError()})}, "ApiServerUnreachable"),
        ({"inside": ObservedInside(unreachable={"https://its-former-address": UnreachableError()})}, "Ready"),
        ({"inside": BLOCKED}, "Ready"),
        ({"lacks_load_balancer": True}, "LoadBalancerPending"),
        ({"route_fault": ConditionState(False, "RouteRefused", "")}, "RouteRefused"),
        # The workers may be alone in not reaching a store, but one that is full refuses the tenant too.
        ({"storage_error": DOWN}, "Ready"),
        ({"storage_error": IS_FULL}, "DataStoreFull"),
        ({"storage_error": DOWN, "rollout": STARTING}, "DataStoreUnreachable"),
        ({"deployment": NO_PODS, "storage_error": DOWN}, "Sleeping"),
        ({"removal": ObservedRemoval(retained_until=NOW)}, "Retained"),
    ],
)
def test_ready_names_the_cause_that_matters_most(observed, expected):
    assert reason(observed) == expected


ONE_READY = {"spec": {"replicas": 1}, "status": {"readyReplicas": 1}}
NO_CLUSTER = {"deployment": None, "interruption": ConditionState(False, "ClusterUnreachable", "")}


@pytest.mark.parametrize(
    ("observed", "others", "expected"),
    [
        ({}, {}, True),
        (NO_CLUSTER, {}, True),
        ({"rollout": ROLLED_OUT}, {}, False),
        ({"inside": ObservedInside()}, {}, False),
        ({}, {"first_ready_at": None}, False),
        ({"deployment": ONE_READY | {"status": {}}}, {}, False),
        ({"deployment": ONE_READY | NO_PODS}, {}, False),
        ({"deployment": ONE_READY | {"spec": {"replicas": 1, "strategy": {"type": "Recreate"}}}}, {}, False),
        ({"lacks_load_balancer": True}, {}, False),
        ({"storage_error": IS_FULL}, {}, False),
        (NO_CLUSTER, {"phase": "Deleting"}, False),
        (NO_CLUSTER, {"tenant": TenantRow(suspension="")}, False),
        (NO_CLUSTER, {"workflow": WorkflowRow(kind=WorkflowKind.MOVE)}, False),
    ],
)
def test_a_false_ready_says_that_the_api_serves_only_if_it_answers_and_is_not_being_stopped(observed, others, expected):
    updating = {"deployment": ONE_READY, "rollout": STARTING, "inside": ObservedInside(serves=True)}

    assert ready(updating | observed, **others).message.startswith("The API still serves. ") == expected


def test_only_the_first_ready_waits_for_our_objects_in_the_tenant():
    assert reason({"inside": BLOCKED}, first_ready_at=None) == "TenantObjectsBlocked"


def test_a_control_plane_without_pods_says_who_has_stopped_it():
    at_rest = {"deployment": NO_PODS}

    assert reason(at_rest, tenant=TenantRow(suspension="")) == "Suspended"
    assert reason(at_rest, plan_storage_quota="1Mi", storage_bytes=2 * 1024**2) == "StorageLimitReached"


def test_a_workflow_keeps_a_control_plane_from_being_ready_but_hides_no_fault():
    move, cases = WorkflowRow(kind=WorkflowKind.MOVE), ({}, {"deployment": NO_PODS}, {"rollout": STARTING})

    assert [reason(observed, move) for observed in cases] == ["Transferring", "Transferring", "PodsStarting"]


def test_a_pass_that_ends_early_leaves_the_other_conditions_as_they_were():
    observed = Observed(interruption=ConditionState(False, "ClusterUnreachable", ""))

    assert conditions_of(ControlPlaneRow(), None, None, observed, NOW) == {"Ready": observed.interruption}

"""Judges how a tenant has fared since its change. The caller holds the rollout's lock."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import (
    DATASTORE_READY,
    MANIFESTS_APPLIED,
    REACHABLE_FROM_PODS,
    ROUTE_READY,
    TENANT_OBJECTS_READY,
    Condition,
    ready_of,
)
from planeyard_core.operations.schemas import OperationState
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.rollouts.changes import has_change
from planeyard_core.rollouts.rehearsals import judge_rehearsal
from planeyard_core.rollouts.repository import finish
from planeyard_core.rollouts.schemas import RolloutChange, TenantProgress
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow
from planeyard_core.tenants.tables import TenantRow

# A tenant is unhealthy if one of these has begun to fail with its change.
_WATCHED = (TENANT_OBJECTS_READY, MANIFESTS_APPLIED, ROUTE_READY, REACHABLE_FROM_PODS, DATASTORE_READY)
AT_REST = (Phase.SLEEPING, Phase.SUSPENDED)
# A tenant is asked whether it serves a moment before its operation ends, and that time is kept in whole seconds.
_JUST_BEFORE = timedelta(seconds=3)


def judge_running(session: Session, rollout: RolloutRow, patience: timedelta) -> int | None:
    """Ends the turn of each tenant that has come to a result.

    Returns how many of the rest have pods, or None if there is no rest.
    """
    own, newest, plane = aliased(OperationRow), aliased(OperationRow), ControlPlaneRow
    running = (
        select(RolloutTenantRow, own, newest)
        .add_columns(plane.phase, plane.conditions, plane.nodes, plane.ready_nodes, plane.replicas)
        .add_columns(TenantRow.observed_at, TenantRow.is_serving)
        .join_from(RolloutTenantRow, TenantRow)
        .join(TenantRow.control_plane)
        .join(newest, (newest.tenant_id == TenantRow.id) & (newest.generation == TenantRow.generation))
        .outerjoin(own, own.id == RolloutTenantRow.operation_id)
        .where(RolloutTenantRow.rollout_id == rollout.id, RolloutTenantRow.state == TenantProgress.RUNNING)
    )
    left, to_ask = [], []
    for member, its, last, *facts in session.execute(running).all():
        seen = _Seen(*facts)
        if member.clone_id:
            judge_rehearsal(session, rollout, member, patience)
        elif seen.phase == Phase.DELETING:
            finish(member, TenantProgress.SKIPPED, "TenantDeleting", "The tenant has been deleted meanwhile.")
        else:
            has_ended = _ends_by_later_change(session, rollout, member, its, last, patience)
            if not has_ended and _judge(rollout, member, its, last, seen, patience):
                to_ask.append(member.tenant_id)
        if member.state == TenantProgress.RUNNING:
            left.append(bool(seen.replicas or member.clone_id))
    if to_ask:
        work.mark_idle_due(session, to_ask)
    return sum(left) if left else None


class _Seen(NamedTuple):
    phase: Phase
    conditions: list[Document]
    nodes: int
    ready_nodes: int
    replicas: int
    observed_at: datetime | None
    is_serving: bool


def _ends_by_later_change(
    session: Session,
    rollout: RolloutRow,
    member: RolloutTenantRow,
    own: OperationRow,
    last: OperationRow,
    patience: timedelta,
) -> bool:
    """Ends the tenant's turn if what somebody else has done to it since leaves nothing to judge the change by."""
    if last.id == own.id or own.state == OperationState.FAILED:
        return False
    assert own.finished_at
    change, has_succeeded = RolloutChange.parse(rollout.change), own.state == OperationState.SUCCEEDED
    if not has_change(change, member, get_control_plane(session, member.tenant_id).owner):
        if change.moves_tenants and not has_succeeded and rollout.state.is_open:
            member.state, member.operation_id = TenantProgress.WAITING, None
            member.reason, member.message = "Interrupted", f"Its {last.kind} has ended its {own.kind}."
        else:
            finish(member, TenantProgress.SKIPPED, "Undone", f"Its {last.kind} has taken the change back.")
        return True
    if has_succeeded and last.state == OperationState.FAILED:
        finish(member, TenantProgress.FAILED, str(last.error_reason), f"Its later {last.kind} has failed.")
    elif not last.state.ended and utc_now() > own.finished_at + timedelta(seconds=rollout.soak_seconds) + 2 * patience:
        finish(
            member, TenantProgress.FAILED, "KeptChanging", "It has the change, but others keep it from being checked."
        )
    else:
        return False
    _disregard(member)
    return True


def _disregard(member: RolloutTenantRow) -> None:
    """Its result says nothing about the change, so it pauses nothing, and another tenant becomes the canary."""
    member.counts_if_failed, member.wave = False, None if member.wave == 1 else member.wave


def _judge(
    rollout: RolloutRow,
    member: RolloutTenantRow,
    own: OperationRow,
    last: OperationRow,
    seen: _Seen,
    patience: timedelta,
) -> bool:
    """Returns whether the tenant has to be asked if it serves."""
    operation = own if own.state == OperationState.FAILED else last
    if operation.state == OperationState.FAILED:
        finish(member, TenantProgress.FAILED, str(operation.error_reason), str(operation.error_message))
        return False
    if operation.finished_at is None:
        member.reason, member.message = "Changing", f"Its {operation.kind} is at the stage {operation.stage}."
        return False
    if seen.phase in AT_REST:
        finish(member, TenantProgress.DONE, "Changed", "It has the change, and no pods that could be checked.")
        if last.id != own.id:
            _disregard(member)
        return False
    now, soak, ready = utc_now(), timedelta(seconds=rollout.soak_seconds), ready_of(seen.conditions)
    fault = _fault(rollout, member, seen, ready)
    # Each operation makes Ready false for a moment, which must not begin the soak anew.
    is_steady = last.id != own.id and ready.last_transition_time <= operation.finished_at
    since = own.finished_at if is_steady else max(operation.finished_at, ready.last_transition_time)
    assert since
    is_soaked_at = max(since + soak, operation.finished_at)
    # The rows alone prove nothing, since they stay as they are while no worker looks.
    is_proven = seen.is_serving and seen.observed_at and seen.observed_at >= is_soaked_at - _JUST_BEFORE
    if not fault and now >= is_soaked_at and is_proven:
        finish(member, TenantProgress.DONE, "Healthy", "It has the change, and is healthy.")
    elif now > operation.finished_at + soak + patience and (fault or now < is_soaked_at):
        finish(member, TenantProgress.FAILED, *(fault or ("Unsteady", "It does not stay Ready after its change.")))
    else:
        member.reason, member.message = fault or ("Soaking", f"It is watched until {is_soaked_at:%H:%M:%S} UTC.")
        return not fault and now >= is_soaked_at
    return False


def _fault(rollout: RolloutRow, member: RolloutTenantRow, seen: _Seen, ready: Condition) -> tuple[str, str] | None:
    if ready.status == "False":
        return ready.reason, ready.message
    newly_failing = set(failing_conditions(seen.conditions)) - set(member.failing_before)
    for condition in seen.conditions:
        if condition["type"] in newly_failing:
            return condition["reason"], condition["message"]
    # Nodes cannot follow a new endpoint by themselves.
    if seen.ready_nodes < min(member.ready_nodes_before, seen.nodes) and not rollout.change.get("acceptNewEndpoint"):
        return "NodesNotReady", f"{seen.ready_nodes} of its nodes are Ready, and {member.ready_nodes_before} were."
    return None


def failing_conditions(conditions: list[Document]) -> list[str]:
    return [one["type"] for one in conditions if one["status"] == "False" and one["type"] in _WATCHED]

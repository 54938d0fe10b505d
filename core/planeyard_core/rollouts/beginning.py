"""Begins a tenant's turn in a rollout. The caller holds the rollout's lock."""

from sqlalchemy.orm import Session

from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.operations.repository import newest_operation
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform.vault import Vault
from planeyard_core.rollouts.changes import make_change, note_unneeded
from planeyard_core.rollouts.progress import AT_REST, failing_conditions
from planeyard_core.rollouts.rehearsals import start_rehearsal
from planeyard_core.rollouts.schemas import RolloutState, TenantProgress
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow
from planeyard_core.tenants.writer import queue, touch


def begin(session: Session, vault: Vault, rollout: RolloutRow, member: RolloutTenantRow) -> None:
    """Changes the tenant, or starts its rehearsal. After a refusal the transaction must be rolled back."""
    if rollout.state != RolloutState.RUNNING or member.state != TenantProgress.WAITING:
        return
    lock_control_plane(session, member.tenant_id)
    plane = get_control_plane(session, member.tenant_id)
    row, is_retry = plane.owner, member.operation_id is not None
    if not is_retry:
        member.counts_if_failed = plane.phase in (Phase.READY, *AT_REST)
        member.failing_before, member.ready_nodes_before = failing_conditions(plane.conditions), plane.ready_nodes
    if rollout.rehearse and not (member.is_rehearsed or is_retry) and plane.first_ready_at:
        has_begun = start_rehearsal(session, vault, rollout, member, row)
    else:
        generation = row.generation
        make_change(session, vault, rollout, member, row)
        if is_retry and row.generation == generation:
            # It has the change already, and a new operation shows whether it works by now.
            touch(row)
            queue(session, row, OperationKind.UPDATE)
        if has_begun := row.generation != generation:
            operation = newest_operation(session, row)
            operation.rollout_id, member.operation_id = rollout.id, operation.id
            member.reason, member.message = "Changing", f"Its {operation.kind} is under way."
    if has_begun:
        member.state, member.wave, member.retry_at = TenantProgress.RUNNING, rollout.wave, None
    else:
        note_unneeded(member)

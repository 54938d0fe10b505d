"""Starts a workflow, stores its stage and ends it. Whoever writes here holds the lock of the control plane."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import func, select, tuple_, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.overrides import has_its_overrides
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import WrongStateError
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import merge
from planeyard_core.operations.repository import newest_operation
from planeyard_core.platform import work
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.relocations import has_only_old_login, settle_sides
from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_core.workflows.tables import RelocationRow, TransferRow, WorkflowRow


def lock_workflow(session: Session, workflow_id: UUID) -> None:
    lock_control_plane(session, session.scalars(select(WorkflowRow.tenant_id).filter_by(id=workflow_id)).one())


def get_workflow(session: Session, workflow_id: UUID) -> WorkflowRow:
    return session.get_one(WorkflowRow, workflow_id)


def running_workflow(session: Session, plane: ControlPlaneRow) -> WorkflowRow | None:
    return get_workflow(session, plane.workflow_id) if plane.workflow_id else None


def count_running(session: Session, stages: Collection[tuple[WorkflowKind, Stage]]) -> int:
    """Counts the workflows at these stages. It holds a lock until the commit, so two cannot both take the last slot."""
    advisory_lock(session, "workflows")
    running = select(func.count(WorkflowRow.id)).join(ControlPlaneRow, ControlPlaneRow.workflow_id == WorkflowRow.id)
    return session.scalars(running.where(tuple_(WorkflowRow.kind, WorkflowRow.stage).in_(stages))).one()


def require_no_workflow(session: Session, tenant: TenantRow) -> None:
    if tenant.control_plane.workflow_id:
        operation = newest_operation(session, tenant)
        message = f"The tenant's {operation.kind} is under way. Wait for the operation {operation.id}."
        raise WrongStateError("OperationInProgress", message)


def start_workflow(session: Session, tenant: TenantRow, kind: WorkflowKind, stage: Stage = Stage.QUEUED) -> WorkflowRow:
    """Starts a workflow, which reports on the tenant's newest operation. The caller has just started that operation."""
    workflow = WorkflowRow(id=uuid4(), tenant_id=tenant.id, kind=kind, stage=stage, stage_since=utc_now())
    tenant.control_plane.workflow_id = workflow.id
    # A relocation copies nothing, and must not wait for the slots of those that do.
    job = WorkKind.RELOCATION if kind == WorkflowKind.RELOCATE else WorkKind.WORKFLOW
    session.add_all([workflow, WorkRow(subject_id=workflow.id, kind=job)])
    return workflow


def enter_stage(session: Session, tenant: TenantRow, workflow: WorkflowRow, stage: Stage) -> None:
    workflow.stage, workflow.stage_since = stage, utc_now()
    newest_operation(session, tenant).stage = stage
    _announce(session, workflow.id, tenant)


def note_failure(session: Session, tenant: TenantRow, cause: ConditionState) -> None:
    """Stores the cause.

    The operation fails with it only once the tenant runs again, so its caller finds it as it was.
    """
    operation = newest_operation(session, tenant)
    operation.error_reason, operation.error_message = cause.reason, cause.message


def end_workflow(session: Session, tenant: TenantRow, deadline: datetime | None, *, for_deletion: bool = False) -> None:
    """Ends the workflow.

    Its operation goes on like any other, until the control plane is ready or `deadline` passes.
    """
    plane, workflow_id = tenant.control_plane, tenant.control_plane.workflow_id
    assert workflow_id
    plane.workflow_id, newest_operation(session, tenant).deadline_at = None, deadline
    if transfer := session.get(TransferRow, workflow_id):
        _leave_other_datastore(session, tenant, transfer)
    elif relocation := session.get(RelocationRow, workflow_id):
        settle_sides(session, plane, relocation, for_deletion=for_deletion)
    _announce(session, workflow_id, tenant)


def yields_to_suspension(session: Session, tenant: TenantRow) -> bool:
    """A suspension ends a relocation or a rotation, which may wait long, and a queued workflow, which a pause holds.

    A clone's stays, since it needs the data.
    """
    workflow = running_workflow(session, tenant.control_plane)
    if workflow is None or workflow.kind == WorkflowKind.CLONE:
        return False
    relocation = session.get(RelocationRow, workflow.id)
    is_relocating = relocation is not None and not has_only_old_login(relocation)
    return workflow.stage == Stage.QUEUED or workflow.kind.rotates or is_relocating


def _leave_other_datastore(session: Session, tenant: TenantRow, transfer: TransferRow) -> None:
    """Frees the transfer's place in the datastore that the control plane is not on. Until now it counted in both."""
    is_back = tenant.control_plane.datastore.id != transfer.target_id
    if transfer.source_id != transfer.target_id:
        left = DataStoreRow.id == (transfer.target_id if is_back else transfer.source_id)
        session.execute(update(DataStoreRow).where(left).values(tenants=DataStoreRow.tenants - 1))
    # A resource owns its spec. It goes on naming the target, and nothing moves until that name changes again.
    if is_back and tenant.managed_by == ManagedBy.API:
        tenant.spec = merge(tenant.spec, {"dataStore": transfer.chosen_before})
        tenant.revision += 1
    if tenant.managed_by == ManagedBy.API and not has_its_overrides(plane := tenant.control_plane):
        present = [{key: one[key] for key in ("resource", "dataStore")} for one in plane.overrides]
        tenant.spec = merge(tenant.spec, {"dataStoreOverrides": present})
        tenant.revision += 1


def _announce(session: Session, workflow_id: UUID, tenant: TenantRow) -> None:
    work.mark_due(session, [workflow_id, tenant.id])
    announce_change(session, tenant.id)

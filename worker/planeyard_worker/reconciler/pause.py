"""Kamaji's annotation, which makes Planeyard leave a tenant's objects alone. Credentials are still served."""

from datetime import datetime

from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import is_stopped_by_provider
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import PAUSED, Condition, ConditionState, update_conditions
from planeyard_core.models.merge import at_path
from planeyard_core.operations.repository import newest_operation
from planeyard_core.operations.schemas import OperationState
from planeyard_core.spec.resource import PAUSE_ANNOTATION, is_paused
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import transfer_of
from planeyard_core.workflows.schemas import Stage
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.backup_schedule import keep_schedule
from planeyard_worker.reconciler.state import Pass

PAUSE = ConditionState(True, "Paused", f"Nothing is changed or repaired while the resource has {PAUSE_ANNOTATION}.")


def check_pause(current: Pass) -> bool:
    """It cannot lift the provider's stop, hold up a forced deletion, or leave a transfer half done."""
    tenant, transfer, found = current.tenant, current.transfer, current.found
    has_resource = not tenant.deleted_at and (
        tenant.managed_by != ManagedBy.API or tenant.control_plane.resource_replicas is not None
    )
    is_going_back = current.operation.error_reason and not current.operation.state.ended
    is_half_done = is_going_back or (transfer and transfer.stage != Stage.QUEUED)
    is_overruled = is_stopped_by_provider(tenant.control_plane) or tenant.control_plane.force_deletion or is_half_done
    if has_resource and not is_overruled:
        live = current.cluster.get(
            kinds.TENANT_CONTROL_PLANE.path(tenant.control_plane.namespace, tenant.control_plane.resource_name)
        )
        if live and is_paused(live) and current.crds.serve(kinds.TENANT_CONTROL_PLANE):
            found.paused = live
            return True
    found.verdicts[PAUSED] = None
    return False


def report_pause_to_resource(current: Pass, live: Document) -> None:
    conditions = _with_pause(at_path(live, "status.conditions") or [], current)
    current.cluster.replace(live, "status", live.get("status", {}) | {"conditions": conditions})


def report_pause_to_row(session: Session, current: Pass) -> datetime | None:
    """The rest of the status stays as it was, and no deadline runs. Returns when the next backup is due."""
    tenant = session.get_one(TenantRow, current.tenant.id)
    tenant.control_plane.conditions = _with_pause(tenant.control_plane.conditions, current)
    if not (operation := newest_operation(session, tenant)).state.ended:
        operation.state, operation.stage = OperationState.PENDING, PAUSE.reason
    if transfer := transfer_of(session, tenant):
        transfer.stage_since = current.now
    return keep_schedule(session, tenant, current)


def _with_pause(conditions: list[Document], current: Pass) -> list[Document]:
    updated = update_conditions(map(Condition.model_validate, conditions), {PAUSED: PAUSE}, current.now)
    return [condition.document() for condition in updated]

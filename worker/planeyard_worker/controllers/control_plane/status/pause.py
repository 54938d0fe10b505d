"""Reports a pause. The rest of the status stays as it was, and no deadline runs."""

from datetime import datetime

from planeyard_core.control_planes.pass_rows import pass_rows
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import PAUSED, Condition, ConditionState, update_conditions
from planeyard_core.models.merge import at_path
from planeyard_core.operations.schemas import OperationState
from planeyard_core.platform.database import Session
from planeyard_core.spec.resource import PAUSE_ANNOTATION
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.controllers.control_plane.status.backup_schedule import start_due_backup

PAUSE = ConditionState(True, "Paused", f"Nothing is changed or repaired while the resource has {PAUSE_ANNOTATION}.")


def report_pause_to_resource(current: Pass) -> None:
    live = current.observed.resource
    assert live
    conditions = _with_pause(at_path(live, "status.conditions") or [], current)
    current.cluster.replace(live, "status", live.get("status", {}) | {"conditions": conditions})


def report_pause_to_rows(session: Session, current: Pass) -> datetime | None:
    """Returns when the next backup is due."""
    plane, _, workflow, operation, _ = pass_rows(session, current.plane.id)
    plane.conditions = _with_pause(plane.conditions, current)
    if plane.tenant is None:
        return None
    if operation and not operation.state.ended:
        operation.state, operation.stage = OperationState.PENDING, PAUSE.reason
    if workflow:
        workflow.stage_since = current.now
    return start_due_backup(session, plane.tenant, current.now, is_ready=True).next_at


def _with_pause(conditions: list[Document], current: Pass) -> list[Document]:
    updated = update_conditions(map(Condition.model_validate, conditions), {PAUSED: PAUSE}, current.now)
    return [condition.document() for condition in updated]

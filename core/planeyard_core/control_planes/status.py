"""A tenant's phase and conditions change here, so that the event log and the usage follow. All needs its lock."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.models.conditions import READY, ConditionState, update_conditions
from planeyard_core.tenants.repository import conditions_of
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.repository import meter


def set_conditions(
    session: Session, row: TenantRow, verdicts: Mapping[str, ConditionState | None], now: datetime
) -> None:
    """A condition is news when it starts or stops failing. The phase tells of Ready."""
    old = conditions_of(row)
    new = update_conditions(old, verdicts, now)
    row.conditions = [condition.document() for condition in new]
    failed, failing = ({c.type for c in conditions if c.status == "False"} for conditions in (old, new))
    for kind in sorted((failed ^ failing) - {READY}):
        verdict = verdicts[kind] or ConditionState(True, "Cleared", "")
        record_about(session, row, EventType.TENANT_CONDITION_CHANGED, {"condition": kind} | verdict._asdict())


def enter_phase(session: Session, row: TenantRow, phase: Phase, ready: ConditionState) -> None:
    if phase != row.phase:
        data = {"from": row.phase, "to": phase, "reason": ready.reason, "message": ready.message}
        record_about(session, row, EventType.TENANT_PHASE_CHANGED, data)
        row.phase = phase
    meter(session, row)

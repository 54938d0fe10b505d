"""Changes a control plane's phase and conditions, with its tenant's events and usage. The caller holds its lock."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, Condition, ConditionState, update_conditions
from planeyard_core.usage.repository import meter


def set_conditions(
    session: Session, plane: ControlPlaneRow, states: Mapping[str, ConditionState | None], now: datetime
) -> None:
    """Stores the conditions, with an event for each that starts or stops failing.

    Ready gets no event, since the event for the phase reports it.
    """
    old = [Condition.model_validate(condition) for condition in plane.conditions]
    new = update_conditions(old, states, now)
    plane.conditions = [condition.document() for condition in new]
    failed, failing = ({c.type for c in conditions if c.status == "False"} for conditions in (old, new))
    for kind in sorted((failed ^ failing) - {READY}):
        state = states[kind] or ConditionState(True, "Cleared", "")
        record_for_tenant(session, plane, EventType.TENANT_CONDITION_CHANGED, {"condition": kind} | state._asdict())


def enter_phase(session: Session, plane: ControlPlaneRow, phase: Phase, ready: ConditionState) -> None:
    if phase != plane.phase:
        data = {"from": plane.phase, "to": phase, "reason": ready.reason, "message": ready.message}
        record_for_tenant(session, plane, EventType.TENANT_PHASE_CHANGED, data)
        plane.phase = phase
    if plane.tenant:
        meter(session, plane.tenant)


def record_for_tenant(session: Session, plane: ControlPlaneRow, kind: EventType, data: Document) -> None:
    """Records an event for the tenant. Events are about tenants, so a control plane without one has none."""
    if plane.tenant:
        record_about(session, plane.tenant, kind, data)

"""A tenant's phase and conditions change here, so that the event log and the usage follow. All needs its lock."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import DateTime, func, select
from sqlalchemy.orm import Session

from planeyard_core.models.conditions import DATASTORE_READY, READY, Verdict, update_conditions
from planeyard_core.models.event import EventType
from planeyard_core.models.tenant import Phase
from planeyard_core.models.usage import UsageState
from planeyard_core.services.recording import record_about
from planeyard_core.services.tenant_rows import conditions_of, is_stopped_by_provider
from planeyard_core.store.tables import TenantRow, UsageSpanRow

# PostgreSQL's, so that the clocks of the workers do not matter.
THIS_SECOND = func.date_trunc("second", func.clock_timestamp(), type_=DateTime(timezone=True))


def set_conditions(session: Session, row: TenantRow, verdicts: Mapping[str, Verdict | None], now: datetime) -> None:
    """A condition is news when it starts or stops failing. The phase tells of Ready."""
    old = conditions_of(row)
    new = update_conditions(old, verdicts, now)
    row.conditions = [condition.document() for condition in new]
    failed, failing = ({c.type for c in conditions if c.status == "False"} for conditions in (old, new))
    for kind in sorted((failed ^ failing) - {READY}):
        verdict = verdicts[kind] or Verdict(True, "Cleared", "")
        record_about(session, row, EventType.TENANT_CONDITION_CHANGED, {"condition": kind} | verdict._asdict())


def enter_phase(session: Session, row: TenantRow, phase: Phase, ready: Verdict) -> None:
    if phase != row.phase:
        data = {"from": row.phase, "to": phase, "reason": ready.reason, "message": ready.message}
        record_about(session, row, EventType.TENANT_PHASE_CHANGED, data)
        row.phase = phase
    _meter(session, row)


def _meter(session: Session, row: TenantRow) -> None:
    state = _usage_state(row)
    span = session.scalar(select(UsageSpanRow).filter_by(tenant_id=row.id, ended_at=None))
    if (span and (span.state, span.plan_id)) == (state and (state, row.plan.id)):
        return
    now = session.scalars(select(THIS_SECOND)).one()
    if span:
        now = span.ended_at = max(now, span.started_at)
        session.flush()
    if state:
        session.add(UsageSpanRow(tenant_id=row.id, plan_id=row.plan.id, state=state, started_at=now))


def _usage_state(row: TenantRow) -> UsageState | None:
    """A tenant whose old pods serve through a rollout is ready, and so is one whose owner blocks our objects."""
    if row.phase == Phase.DELETING or not row.admitted_at:
        return None
    failing = [condition for condition in conditions_of(row) if condition.status == "False"]
    is_cut_off = any(c.type == DATASTORE_READY or c.reason == "ApiServerUnreachable" for c in failing)
    if row.ready_replicas and not is_cut_off:
        return UsageState.READY
    is_resting = row.asleep or not row.wanted_replicas or is_stopped_by_provider(row)
    return UsageState.ASLEEP if is_resting else UsageState.UNAVAILABLE

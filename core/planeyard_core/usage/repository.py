"""Writes the spans that usage is summed from. Everything here needs the control plane's lock.

A second counts as ready only on evidence that the tenant served. So a tenant that should run always has an open span
that is not settled, and that says what its time counts as without such evidence. Each time that a worker asks whether
the tenant serves, the time since the last answer is settled. If that answer is too old to rest on, the time in between
is a gap, which is settled from what the kubelets have recorded.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import DateTime, bindparam, func, select, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import is_stopped_by_provider
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.schemas import UsageCause, UsageState
from planeyard_core.usage.tables import UsageSpanRow

# The time is PostgreSQL's, so that the clocks of the workers do not matter.
THIS_SECOND = func.date_trunc("second", func.clock_timestamp(), type_=DateTime(timezone=True))

# A tenant's size changes with every measurement, and a span for each would be 1,440 rows a day.
_SIZE_STEP, _SMALLEST_SIZE_STEP = 0.02, 64 * 1024
# Passes run these all the time, and building a statement costs about as much as running it.
_NOW = select(THIS_SECOND)
_SPANS = select(UsageSpanRow).filter_by(tenant_id=bindparam("tenant"))
_OPEN_SPAN = _SPANS.filter_by(ended_at=None)
_UNSETTLED = _SPANS.where(~UsageSpanRow.settled).order_by(UsageSpanRow.started_at)


class _Terms(NamedTuple):
    plan_id: UUID
    state: UsageState
    cause: UsageCause | None
    settled: bool
    replicas: int
    storage_bytes: int

    @classmethod
    def of(cls, span: UsageSpanRow) -> "_Terms":
        return cls(*(getattr(span, name) for name in cls._fields))


def start_metering(session: Session, row: TenantRow) -> None:
    """Does what `meter` would for a tenant that has no span yet, without reading."""
    if terms := _terms(row, None):
        session.add(UsageSpanRow(tenant_id=row.id, started_at=THIS_SECOND, **terms._asdict()))


def meter(session: Session, row: TenantRow) -> UsageSpanRow | None:
    """Starts a new span if the tenant's terms have changed. Returns the one that is open."""
    span = session.scalar(_OPEN_SPAN, {"tenant": row.id})
    terms = _terms(row, span)
    if terms == (span and _Terms.of(span)):
        return span
    return _switch(session, row, span, terms, _now(session))


def note_answer(session: Session, row: TenantRow, *, serves: bool, trusted_for: timedelta) -> bool:
    """Settles the time that this answer speaks for. Returns whether there is a gap for `settle_gaps`."""
    span, now = meter(session, row), _now(session)
    asked_at, served = row.observed_at, row.is_serving
    row.observed_at, row.is_serving = now, serves
    if asked_at and now - asked_at <= trusted_for:
        since = asked_at
    else:
        since = now if serves else now - trusted_for
        if span and not span.settled and span.started_at < since:
            _switch(session, row, span, _Terms.of(span), since)
    waiting = [one for one in _unsettled(session, row) if one.started_at < now]
    watched = [one for one in waiting if one.started_at >= since]
    _settle(session, watched, now, since if served and serves else None)
    return len(watched) < len(waiting)


def note_serving_from_now(session: Session, row: TenantRow) -> None:
    """Takes a warm control plane's last patrol as the first answer, so that its tenant is billed from the claim."""
    row.observed_at, row.is_serving = _now(session), True


def note_no_pod(session: Session, row: TenantRow) -> None:
    """Settles all unsettled time as not ready, since with no ready pod there is no evidence left for it."""
    meter(session, row)
    row.observed_at, row.is_serving = (now := _now(session)), False
    _settle(session, [span for span in _unsettled(session, row) if span.started_at < now], now, None)


def settle_gaps(session: Session, row: TenantRow, ready_since: datetime | None, after: datetime | None = None) -> None:
    """Settles the gaps. `ready_since` is the time from which a pod has been ready without a break, if one has."""
    assert row.observed_at
    gaps = [span for span in _unsettled(session, row) if span.ended_at and span.ended_at <= row.observed_at]
    _settle(session, [gap for gap in gaps if after is None or gap.started_at >= after], row.observed_at, ready_since)


def _terms(row: TenantRow, span: UsageSpanRow | None) -> _Terms | None:
    plane = row.control_plane
    if plane.phase == Phase.DELETING or not plane.admitted_at:
        return None
    size, replicas = plane.storage_bytes, max(1, min(plane.ready_replicas or 0, row.wanted_replicas))
    if span and (size is None or abs(size - span.storage_bytes) < max(size * _SIZE_STEP, _SMALLEST_SIZE_STEP)):
        size = span.storage_bytes
    cause = UsageCause.SUSPENDED if is_stopped_by_provider(plane) else None
    if cause or row.asleep or not row.wanted_replicas:
        return _Terms(row.plan.id, UsageState.ASLEEP, cause, not plane.ready_replicas, replicas, size or 0)
    return _Terms(row.plan.id, UsageState.UNAVAILABLE, _cause(row, span), False, replicas, size or 0)


def _cause(row: TenantRow, span: UsageSpanRow | None) -> UsageCause | None:
    """Returns why the tenant would not serve. The pause that a change brings, such as a move, has no cause."""
    if row.control_plane.phase not in (Phase.PROVISIONING, Phase.UPDATING):
        return UsageCause.FAULT
    if row.is_serving:
        return None
    return UsageCause.STARTING if span is None or span.state == UsageState.ASLEEP else span.cause


def _switch(
    session: Session, row: TenantRow, span: UsageSpanRow | None, terms: _Terms | None, now: datetime
) -> UsageSpanRow | None:
    if span:
        now = span.ended_at = max(now, span.started_at)
        if now == span.started_at:
            session.delete(span)
        session.flush()
    if terms is None:
        return None
    session.add(span := UsageSpanRow(tenant_id=row.id, started_at=now, **terms._asdict()))
    return span


def _unsettled(session: Session, row: TenantRow) -> Sequence[UsageSpanRow]:
    return session.scalars(_UNSETTLED, {"tenant": row.id}).all()


def _now(session: Session) -> datetime:
    return session.connection().scalars(_NOW).one()


def _settle(session: Session, spans: Sequence[UsageSpanRow], until: datetime, served_from: datetime | None) -> None:
    for span in spans:
        end, terms = min(span.ended_at or until, until), _Terms.of(span)._replace(settled=True)
        ready_from = min(max(served_from or end, span.started_at), end)
        _append(session, span, terms, span.started_at, ready_from)
        _append(session, span, terms._replace(state=UsageState.READY, cause=None), ready_from, end)
        if span.ended_at == end:
            session.delete(span)
        else:
            span.started_at = end


def _append(session: Session, span: UsageSpanRow, terms: _Terms, start: datetime, end: datetime) -> None:
    """Extends the settled span before it, if that has the same terms."""
    if start == end:
        return
    same = update(UsageSpanRow).filter_by(tenant_id=span.tenant_id, ended_at=start, **terms._asdict())
    if session.scalar(same.values(ended_at=end).returning(UsageSpanRow.position)) is None:
        session.add(UsageSpanRow(tenant_id=span.tenant_id, started_at=start, ended_at=end, **terms._asdict()))

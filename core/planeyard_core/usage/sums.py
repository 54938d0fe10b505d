"""Builds the queries that sum the spans which `repository.py` writes, by tenant or by day."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    FromClause,
    Numeric,
    Select,
    SQLColumnExpression,
    and_,
    case,
    column,
    func,
    literal,
    literal_column,
    null,
    or_,
    select,
    true,
    union_all,
    values,
)
from sqlalchemy.orm import Session

from planeyard_core.backups.tables import BackupRow
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.operations.tables import OperationRow
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import in_scope
from planeyard_core.projects.repository import newest_project_named
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.schemas import (
    AMOUNTS,
    UsageCause,
    UsageFilters,
    UsageRecord,
    UsageState,
    UsageTotal,
)
from planeyard_core.usage.tables import FormerOwnerRow, UsageSpanRow

# A tenant has a row here for each project that has owned it.
_OWNER = union_all(
    select(
        TenantRow.position,
        TenantRow.id.label("tenant_id"),
        TenantRow.project_id,
        TenantRow.name.label("tenant_name"),
        TenantRow.external_id.label("tenant_external_id"),
        TenantRow.owned_since.label("started_at"),
        null().cast(DateTime(timezone=True)).label("ended_at"),
    ),
    select(*FormerOwnerRow.__table__.columns),
).subquery("owner")
# Records are in the order of those rows, and then of their plans. No later span moves one.
_MOST_PLANS = 2**24
_POSITION = _OWNER.c.position * _MOST_PLANS + PlanRow.position
_AMOUNTS = (*AMOUNTS, "unsettled_seconds")


class Period(NamedTuple):
    start: datetime
    end: datetime


def by_tenant(
    session: Session, filters: UsageFilters, start: datetime, end: datetime, after: int = 0
) -> Select[*tuple[Any, ...]]:
    """Selects the records of the period whose position is beyond `after`."""
    totals = _totals_of_tenant(start, end).lateral()
    facts = {
        "project_id": ProjectRow.id,
        "project": ProjectRow.name,
        "project_external_id": ProjectRow.external_id,
        **{name: _OWNER.c[name] for name in ("tenant_id", "tenant_name", "tenant_external_id")},
        "deleted": (ControlPlaneRow.phase == Phase.DELETING) & _OWNER.c.ended_at.is_(None),
        "plan": PlanRow.name,
        "position": _POSITION,
        "final": totals.c.unsettled_seconds == 0,
    }
    amounts = (totals.c[name] for name in UsageRecord.model_fields if name not in facts)
    return (
        select(*(fact.label(name) for name, fact in facts.items()), *amounts)
        .join_from(_OWNER, TenantRow, TenantRow.id == _OWNER.c.tenant_id)
        .join(totals, true())
        .join(ControlPlaneRow, ControlPlaneRow.id == TenantRow.id)
        .join(ProjectRow, ProjectRow.id == _OWNER.c.project_id)
        .join(PlanRow, PlanRow.id == totals.c.plan_id)
        .where(*_chosen(session, filters))
        # The first of these conditions follows from the second, but only it can use an index.
        .where(_OWNER.c.position >= after // _MOST_PLANS, after < _POSITION)
        .order_by(_OWNER.c.position, PlanRow.position)
    )


def by_period(session: Session, periods: Sequence[Period], filters: UsageFilters | None = None) -> list[UsageTotal]:
    """Sums each of the periods, which are in order. Without filters it sums the whole installation, for no caller."""
    if not periods:
        return []
    moment = DateTime(timezone=True)
    listed = values(column("since", moment), column("until", moment), name="period").data(periods)
    since, until = _while_owned(listed.c.since, listed.c.until) if filters else (listed.c.since, listed.c.until)
    kinds = [
        one.add_columns(listed.c.since).join(listed, true()) for one in (_spans(since, until), _backups(since, until))
    ]
    if filters:
        # Each tenant's rows are looked up once, for all periods.
        its = (one.where(one.selected_columns.tenant_id == literal_column("owner.tenant_id")) for one in kinds)
        parts: FromClause = union_all(*its).offset(0).lateral()
        rows = select(parts.c.since).join_from(_OWNER, parts, true()).where(*_chosen(session, filters))
    else:
        parts = union_all(*kinds).subquery()
        rows = select(parts.c.since)
    sums = rows.add_columns(*(func.round(func.sum(parts.c[name])) for name in _AMOUNTS)).group_by(parts.c.since)
    found = {start: amounts for start, *amounts in session.execute(sums)}
    return [_total(one, found[one.start]) if one.start in found else UsageTotal.empty(*one) for one in periods]


def _total(period: Period, sums: Sequence[int]) -> UsageTotal:
    amounts = dict(zip(_AMOUNTS, sums, strict=True))
    is_final = not amounts.pop("unsettled_seconds")
    return UsageTotal(start=period.start, end=period.end, final=is_final, **amounts)


def _chosen(session: Session, filters: UsageFilters) -> Iterator[ColumnElement[bool]]:
    yield in_scope(session, _OWNER.c.project_id)
    if filters.project:
        yield _OWNER.c.project_id == newest_project_named(filters.project)
    if filters.tenant_id:
        yield _OWNER.c.tenant_id == filters.tenant_id


def _while_owned(start: object, end: object) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
    # The columns are named in text, since SQLAlchemy would not take them from so far outside a subquery.
    return func.greatest(start, literal_column("owner.started_at")), func.least(end, literal_column("owner.ended_at"))


def _totals_of_tenant(start: datetime, end: datetime) -> Select[*tuple[Any, ...]]:
    """Selects a row for each of a tenant's plans. Summing one tenant at a time lets a page stop when it is full."""
    since, until = _while_owned(start, end)
    parts = union_all(_spans(since, until), _backups(since, until)).subquery()
    plan_id = func.coalesce(parts.c.plan_id, TenantRow.plan_id).label("plan_id")
    totals = (func.sum(parts.c[name]).cast(BigInteger).label(name) for name in _AMOUNTS)
    return (
        select(plan_id, *totals).where(parts.c.tenant_id == TenantRow.id).group_by(plan_id.element).correlate(TenantRow)
    )


def _spans(start: ColumnElement[Any], end: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    span = UsageSpanRow
    seconds = _overlap(span.started_at, span.ended_at, start, end)

    def during(*which: ColumnElement[bool]) -> ColumnElement[Any]:
        return case((and_(*which), seconds), else_=0)

    amounts = {
        **{f"{state}_seconds": during(span.state == state) for state in UsageState},
        "suspended_seconds": during(span.cause == UsageCause.SUSPENDED),
        "starting_seconds": during(span.cause == UsageCause.STARTING),
        # Time for which evidence is still to come is no outage yet.
        "fault_seconds": during(span.cause == UsageCause.FAULT, span.settled.expression),
        "unsettled_seconds": during(~span.settled),
        "replica_seconds": during(span.state == UsageState.READY) * span.replicas,
        "storage_byte_seconds": seconds * span.storage_bytes,
    }
    is_within = (span.started_at < end, or_(span.ended_at.is_(None), span.ended_at > start), seconds > 0)
    return select(span.tenant_id, span.plan_id, *_columns(amounts)).select_from(span).where(*is_within)


def _backups(start: ColumnElement[Any], end: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """Selects the usage of backups. Each counts from the second when it became ready until its file was removed."""
    since, until = (func.date_trunc("second", moment) for moment in (OperationRow.finished_at, BackupRow.deleted_at))
    seconds = _overlap(since, until, start, end)
    amounts = {"backup_byte_seconds": seconds * BackupRow.size_bytes}
    rows = select(BackupRow.tenant_id, BackupRow.plan_id, *_columns(amounts)).join(BackupRow.operation)
    return rows.where(BackupRow.size_bytes.is_not(None), seconds > 0)


def _overlap(
    since: SQLColumnExpression[Any], until: SQLColumnExpression[Any], start: ColumnElement[Any], end: ColumnElement[Any]
) -> ColumnElement[Any]:
    return func.extract("epoch", func.least(until, end) - func.greatest(since, start))


def _columns(amounts: Mapping[str, ColumnElement[Any]]) -> list[ColumnElement[Any]]:
    return [amounts.get(name, literal(0)).cast(Numeric).label(name) for name in _AMOUNTS]

"""Sums usage over a period, from the spans that `repository.py` writes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Numeric,
    Row,
    Select,
    SQLColumnExpression,
    and_,
    case,
    func,
    literal,
    literal_column,
    null,
    or_,
    select,
    true,
    union_all,
)
from sqlalchemy.orm import Session

from planeyard_core.backups.tables import BackupRow
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import InvalidError
from planeyard_core.models.requests import Caller, Role
from planeyard_core.operations.tables import OperationRow
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import in_scope
from planeyard_core.platform.paging import page_token, position_after
from planeyard_core.platform.service import Service
from planeyard_core.projects.repository import newest_project_named
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.repository import THIS_SECOND
from planeyard_core.usage.schemas import (
    UsageCause,
    UsageFilters,
    UsagePage,
    UsageQuery,
    UsageRecord,
    UsageState,
    usage_csv,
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
_AMOUNTS = (*(name for name in UsageRecord.model_fields if name.endswith("_seconds")), "unsettled_seconds")


class UsageService(Service):
    def list(self, caller: Caller, query: UsageQuery) -> UsagePage:
        with self._acting(caller, Role.VIEWER) as session:
            start, end = _period(session, query)
            last = position_after(query, "usage")
            # The first of these conditions follows from the second, but only it can use an index.
            later = (_OWNER.c.position >= last // _MOST_PLANS, last < _POSITION)
            sums = _sums(session, query, start, end).where(*later)
            found = session.execute(sums.limit(query.page_size + 1)).all()
        page = found[: query.page_size]
        token = page_token(page[-1].position, query, "usage") if len(found) > len(page) else None
        return UsagePage(start=start, end=end, items=[_record(row) for row in page], next_page_token=token)

    def export(self, caller: Caller, filters: UsageFilters) -> str:
        """Returns all records of the period, as CSV."""
        with self._acting(caller, Role.VIEWER) as session:
            start, end = _period(session, filters)
            found = session.execute(_sums(session, filters, start, end)).all()
        return usage_csv(start, end, map(_record, found))


def _period(session: Session, filters: UsageFilters) -> tuple[datetime, datetime]:
    now = session.scalars(select(THIS_SECOND)).one()
    start = filters.start or now.replace(day=1, hour=0, minute=0, second=0)
    if filters.end and filters.end < start:
        raise InvalidError.at("end", "cannot be before start" + ("" if filters.start else ", which is this month's"))
    return min(start, now), min(filters.end or now, now)


def _sums(session: Session, filters: UsageFilters, start: datetime, end: datetime) -> Select[*tuple[Any, ...]]:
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
    sums: Select[*tuple[Any, ...]] = (
        select(*(column.label(name) for name, column in facts.items()), *amounts)
        .join_from(_OWNER, TenantRow, TenantRow.id == _OWNER.c.tenant_id)
        .join(totals, true())
        .join(ControlPlaneRow, ControlPlaneRow.id == TenantRow.id)
        .join(ProjectRow, ProjectRow.id == _OWNER.c.project_id)
        .join(PlanRow, PlanRow.id == totals.c.plan_id)
        .where(in_scope(session, ProjectRow.id))
        .order_by(_OWNER.c.position, PlanRow.position)
    )
    if filters.project:
        sums = sums.where(_OWNER.c.project_id == newest_project_named(filters.project))
    if filters.tenant_id:
        sums = sums.where(TenantRow.id == filters.tenant_id)
    return sums


def _totals_of_tenant(start: datetime, end: datetime) -> Select[*tuple[Any, ...]]:
    """Selects a row for each of a tenant's plans. Summing one tenant at a time lets a page stop when it is full."""
    # The columns are named in text, since SQLAlchemy would not take them from so far outside a subquery.
    since = func.greatest(start, literal_column("owner.started_at"))
    until = func.least(end, literal_column("owner.ended_at"))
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
    return select(span.tenant_id, span.plan_id, *_columns(amounts)).where(*is_within)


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


def _record(row: Row[*tuple[Any, ...]]) -> UsageRecord:
    return UsageRecord(**{name: getattr(row, name) for name in UsageRecord.model_fields})

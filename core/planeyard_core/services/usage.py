"""Usage over a period, summed from the spans that `tenant_status.py` writes."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Row, Select, func, or_, select
from sqlalchemy.orm import Session

from planeyard_core.errors import InvalidError
from planeyard_core.models.requests import Caller, Role
from planeyard_core.models.tenant import Phase
from planeyard_core.models.usage import UsageFilters, UsagePage, UsageQuery, UsageRecord, UsageState, usage_csv
from planeyard_core.services.base import Service, in_scope
from planeyard_core.services.paging import page_token, position_after
from planeyard_core.services.project_rows import last_called
from planeyard_core.services.tenant_status import THIS_SECOND
from planeyard_core.store.tables import PlanRow, ProjectRow, TenantRow, UsageSpanRow

# Where a record's first span is. It stays put while later ones are added.
_POSITION = func.min(UsageSpanRow.position)


class UsageService(Service):
    def list(self, caller: Caller, query: UsageQuery) -> UsagePage:
        with self._acting(caller, Role.VIEWER) as session:
            start, end = _period(session, query)
            sums = _sums(session, query, start, end).having(position_after(query, "usage") < _POSITION)
            found = session.execute(sums.limit(query.page_size + 1)).all()
        page = found[: query.page_size]
        token = page_token(page[-1].position, query, "usage") if len(found) > len(page) else None
        return UsagePage(start=start, end=end, items=[_record(row) for row in page], next_page_token=token)

    def export(self, caller: Caller, filters: UsageFilters) -> str:
        """All of it, as CSV."""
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
    span = UsageSpanRow
    seconds = func.extract("epoch", func.least(span.ended_at, end) - func.greatest(span.started_at, start))
    facts = {
        "project_id": ProjectRow.id,
        "project": ProjectRow.name,
        "project_external_id": ProjectRow.external_id,
        "tenant_id": TenantRow.id,
        "tenant_name": TenantRow.name,
        "tenant_external_id": TenantRow.external_id,
        "deleted": TenantRow.phase == Phase.DELETING,
        "plan": PlanRow.name,
        "position": _POSITION,
    }
    totals = {
        f"{state}_seconds": func.coalesce(func.sum(seconds).filter(span.state == state), 0).cast(BigInteger)
        for state in UsageState
    }
    sums = (
        select(*(column.label(name) for name, column in (facts | totals).items()))
        .join_from(span, TenantRow)
        .join(ProjectRow, ProjectRow.id == TenantRow.project_id)
        .join(PlanRow, PlanRow.id == span.plan_id)
        .where(span.started_at < end, or_(span.ended_at.is_(None), span.ended_at > start), seconds > 0)
        .where(in_scope(session, TenantRow.project_id))
        .group_by(ProjectRow.id, TenantRow.id, PlanRow.id)
        .order_by(_POSITION)
    )
    if filters.project:
        sums = sums.where(TenantRow.project_id == last_called(filters.project))
    if filters.tenant_id:
        sums = sums.where(TenantRow.id == filters.tenant_id)
    return sums


def _record(row: Row[*tuple[Any, ...]]) -> UsageRecord:
    return UsageRecord(**{name: getattr(row, name) for name in UsageRecord.model_fields})

"""Serves the usage of a period: a record for each tenant and plan, or the totals of each day."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from planeyard_core.errors import InvalidError
from planeyard_core.models.requests import Caller, Role
from planeyard_core.platform.paging import page_token, position_after
from planeyard_core.platform.service import Service
from planeyard_core.usage.days import days_of, installation_days
from planeyard_core.usage.repository import THIS_SECOND
from planeyard_core.usage.schemas import (
    UsageFile,
    UsageFilters,
    UsagePage,
    UsageQuery,
    UsageRecord,
    UsageTotals,
    usage_csv,
)
from planeyard_core.usage.sums import Period, by_period, by_tenant

_MOST_DAYS = 1000


class UsageService(Service):
    def list(self, caller: Caller, query: UsageQuery) -> UsagePage:
        with self._acting(caller, Role.VIEWER) as session:
            start, end = _period(session, query)
            sums = by_tenant(session, query, start, end, position_after(query, "usage"))
            found = session.execute(sums.limit(query.page_size + 1)).all()
        page = found[: query.page_size]
        token = page_token(page[-1].position, query, "usage") if len(found) > len(page) else None
        return UsagePage(start=start, end=end, items=[_record(row) for row in page], next_page_token=token)

    def export(self, caller: Caller, filters: UsageFilters) -> UsageFile:
        """Returns all records of the period, as CSV."""
        with self._acting(caller, Role.VIEWER) as session:
            start, end = _period(session, filters)
            found = session.execute(by_tenant(session, filters, start, end)).all()
        return UsageFile(start, end, usage_csv(start, end, map(_record, found)))

    def totals(self, caller: Caller, filters: UsageFilters) -> UsageTotals:
        with self._acting(caller, Role.VIEWER) as session:
            period = _period(session, filters)
            if period.end - period.start > timedelta(days=_MOST_DAYS):
                raise InvalidError.at("start", f"can be at most {_MOST_DAYS:,} days before the end")
            if caller.is_admin and not (filters.project or filters.tenant_id):
                days = installation_days(session, days_of(period), is_until_now=period.end != filters.end)
            else:
                days = by_period(session, days_of(period), filters)
        return UsageTotals.of(period.start, days)


def _period(session: Session, filters: UsageFilters) -> Period:
    now = session.scalars(select(THIS_SECOND)).one()
    start = filters.start or now.replace(day=1, hour=0, minute=0, second=0)
    if filters.end and filters.end < start:
        raise InvalidError.at("end", "cannot be before start" + ("" if filters.start else ", which is this month's"))
    return Period(min(start, now), min(filters.end or now, now))


def _record(row: Row[*tuple[Any, ...]]) -> UsageRecord:
    return UsageRecord(**{name: getattr(row, name) for name in UsageRecord.model_fields})

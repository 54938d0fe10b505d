"""Keeps the whole installation's totals of each day, since summing them takes the longer the more tenants there are.

The stored days follow each other without a gap, from the first that has any usage. They only save time: a day that is
not stored yet, or that the dispatcher has left out of date, is summed from the spans when it is asked for.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.usage.repository import THIS_SECOND
from planeyard_core.usage.schemas import UsageTotal
from planeyard_core.usage.sums import Period, by_period
from planeyard_core.usage.tables import UsageDayRow, UsageSpanRow

STORED_EVERY = timedelta(minutes=1)

_DAY = timedelta(days=1)
_TRUSTED_FOR = 2 * STORED_EVERY


def days_of(period: Period) -> list[Period]:
    """Cuts the period at each midnight in UTC."""
    days, start = [], period.start
    while start < period.end:
        days.append(Period(start, start := min(_midnight(start) + _DAY, period.end)))
    return days


def installation_days(session: Session, days: Sequence[Period], *, is_until_now: bool) -> list[UsageTotal]:
    """With `is_until_now`, the last day may end when it was last stored."""
    now, first = session.execute(select(THIS_SECOND, func.min(UsageDayRow.start))).one()
    rows = select(UsageDayRow).where(UsageDayRow.start.in_([day.start for day in days]), _is_current(now))
    stored = {row.start: UsageTotal.model_validate(row.total) for row in session.scalars(rows)}
    totals = {}
    for day in days:
        total = stored.get(day.start)
        if total and (total.end == day.end or (is_until_now and day == days[-1] and total.end < day.end)):
            totals[day.start] = total
        elif first and day.end <= first:
            totals[day.start] = UsageTotal.empty(*day)
    totals |= {total.start: total for total in by_period(session, [day for day in days if day.start not in totals])}
    return [totals[day.start] for day in days]


def days_to_store(session: Session) -> list[datetime]:
    """Returns the starts of the days that may still change, and of those that are missing, in order."""
    now, last = session.execute(select(THIS_SECOND, func.max(UsageDayRow.start))).one()
    begin = last + _DAY if last else _midnight(session.scalar(select(func.min(UsageSpanRow.started_at))) or now)
    changing = session.scalars(select(UsageDayRow.start).filter_by(is_closed=False).order_by(UsageDayRow.start))
    return [*changing, *(day.start for day in days_of(Period(begin, now)))]


def store_day(session: Session, start: datetime) -> None:
    now = session.scalars(select(THIS_SECOND)).one()
    (total,) = by_period(session, [Period(start, min(start + _DAY, now))])
    # A transaction that was under way at midnight may still commit a change to the day before.
    is_closed = total.final and now - total.end >= STORED_EVERY
    changes = {"total": total.document(), "stored_at": now, "is_closed": is_closed}
    adding = insert(UsageDayRow).values(start=start, **changes)
    session.execute(adding.on_conflict_do_update(index_elements=["start"], set_=changes))


def _is_current(now: datetime) -> ColumnElement[bool]:
    return UsageDayRow.is_closed | (UsageDayRow.stored_at >= now - _TRUSTED_FOR)


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)

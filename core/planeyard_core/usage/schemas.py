"""How long each tenant was in each state, on each plan."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Annotated, NamedTuple, Self
from uuid import UUID

from pydantic import BeforeValidator

from planeyard_core.models.base import Input, Model
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import Name


class UsageState(StrEnum):
    READY = "ready"
    ASLEEP = "asleep"
    UNAVAILABLE = "unavailable"


class UsageCause(StrEnum):
    """Why a tenant was not ready."""

    SUSPENDED = "suspended"
    STARTING = "starting"
    FAULT = "fault"


def _moment(text: object) -> datetime:
    """Parses a date or a time to whole seconds. Usage is kept in those, so periods that meet add up exactly."""
    given = str(text)
    try:
        if len(given) == len("2026-01-31"):
            return datetime.combine(date.fromisoformat(given), datetime.min.time(), UTC)
        if (moment := datetime.fromisoformat(given.upper())).tzinfo:
            return moment.astimezone(UTC).replace(microsecond=0)
    except (ValueError, OverflowError):
        pass
    raise ValueError("must be a date, or a time with its zone, such as 2026-03-01T00:00:00Z; in a URL, + is %2B")


_Moment = Annotated[datetime, BeforeValidator(_moment)]


class UsageFilters(Input):
    start: _Moment | None = None
    """Unless given, the start of this month in UTC."""
    end: _Moment | None = None
    """Not included. Unless given, now."""
    project: Name | None = None
    tenant_id: UUID | None = None


class UsageQuery(UsageFilters, PageQuery):
    pass


class UsageRecord(Model):
    project_id: UUID
    project: str
    project_external_id: str | None
    tenant_id: UUID
    tenant_name: str
    tenant_external_id: str | None
    deleted: bool
    plan: str
    ready_seconds: int
    asleep_seconds: int
    unavailable_seconds: int
    suspended_seconds: int = 0
    """The part of `asleepSeconds` in which the provider, or its storage limit, had stopped it."""
    starting_seconds: int = 0
    """The part of `unavailableSeconds` in which it was starting for the first time, or after a stop."""
    fault_seconds: int = 0
    """The part of `unavailableSeconds` that was an outage."""
    replica_seconds: int = 0
    """Each of `readySeconds`, once for each ready replica."""
    storage_byte_seconds: int = 0
    backup_byte_seconds: int = 0
    final: bool = False
    """False while evidence for a part of the period is still to come. That part does not count as ready yet."""


class UsagePage(Model):
    start: datetime
    end: datetime
    """Never in the future."""
    items: list[UsageRecord]
    next_page_token: str | None


class UsageTotal(Model):
    """The sums over the records of a period."""

    start: datetime
    end: datetime
    ready_seconds: int
    asleep_seconds: int
    unavailable_seconds: int
    suspended_seconds: int
    starting_seconds: int
    fault_seconds: int
    replica_seconds: int
    storage_byte_seconds: float
    """This and the next are floating-point numbers, since a fleet's sum does not fit into 64 bits."""
    backup_byte_seconds: float
    final: bool

    @classmethod
    def empty(cls, start: datetime, end: datetime) -> Self:
        return cls(start=start, end=end, final=True, **dict.fromkeys(AMOUNTS, 0))


AMOUNTS = tuple(name for name in UsageTotal.model_fields if name.endswith("_seconds"))


class UsageTotals(UsageTotal):
    """Over all projects, a period that lasts until now may end up to two minutes ago."""

    days: list[UsageTotal]
    """The period, cut at each midnight in UTC."""

    @classmethod
    def of(cls, start: datetime, days: Sequence[UsageTotal]) -> Self:
        sums = {name: sum(getattr(day, name) for day in days) for name in AMOUNTS}
        end = days[-1].end if days else start
        return cls(start=start, end=end, final=all(day.final for day in days), days=days, **sums)


class UsageFile(NamedTuple):
    start: datetime
    end: datetime
    csv: str


def usage_csv(start: datetime, end: datetime, records: Iterable[UsageRecord]) -> str:
    text, period = io.StringIO(), [moment.isoformat().replace("+00:00", "Z") for moment in (start, end)]
    writer = csv.writer(text)
    writer.writerow(["start", "end", *(field.alias for field in UsageRecord.model_fields.values())])
    writer.writerows([*period, *map(_cell, record.document().values())] for record in records)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    # A spreadsheet would run it as a formula.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value

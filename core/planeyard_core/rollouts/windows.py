"""Says when the provider's changes may reach a tenant."""

from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictStr

from planeyard_core.models.base import Input
from planeyard_core.models.text import Shape

Day = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_DAYS: tuple[Day, ...] = get_args(Day)
_FULL_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def _abbreviated(day: object) -> object:
    names = {name.lower(): name[:3] for name in (*_DAYS, *_FULL_NAMES)}
    return names.get(day.strip().lower(), day) if isinstance(day, str) else day


@cache
def _zones() -> dict[str, str]:
    # These are the packaged names. A system may have more, such as `localtime`, which another machine would lack.
    return {name.lower(): name for name in files("tzdata").joinpath("zones").read_text().split()}


def _known_zone(name: str) -> str:
    if zone := _zones().get(name.strip().lower()):
        return zone
    raise ValueError("must be the name of a time zone, such as Europe/Berlin or UTC")


class MaintenanceWindow(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"days": ["Sun"], "start": "02:00", "timeZone": "Europe/Berlin"}]}
    )

    days: list[Annotated[Day, BeforeValidator(_abbreviated)]] = Field([], max_length=7)
    """The days on which it opens. Unless given, every day."""
    start: Annotated[str, Shape("([01]?[0-9]|2[0-3]):[0-5][0-9]", 5, "a time of day, such as 02:30")]
    """By the clocks of `timeZone`. A time that they skip means as much later as they jump, and one that they show twice
    means the first.
    """
    duration_minutes: Annotated[int, Field(strict=True, ge=30, le=24 * 60)] = 240
    """The time that really passes, whatever the clocks do meanwhile."""
    time_zone: Annotated[StrictStr, Field(max_length=64), AfterValidator(_known_zone)]
    """Such as `Europe/Berlin`."""

    def opens_at(self, now: datetime) -> datetime:
        """Returns when it next opens, or `now` if it is open."""
        zone, (hour, minute) = ZoneInfo(self.time_zone), map(int, self.start.split(":"))
        # A window that began two dates ago can still be open after a day of 23 hours.
        dates = (now.astimezone(zone).date() + timedelta(days=offset) for offset in count(-2))
        starts = (
            datetime(day.year, day.month, day.day, hour, minute, tzinfo=zone).astimezone(UTC)
            for day in dates
            if not self.days or _DAYS[day.weekday()] in self.days
        )
        return max(now, next(start for start in starts if now < start + timedelta(minutes=self.duration_minutes)))

"""Describes the inputs that several forms have."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import get_args

from planeyard_api.dashboard.fields import Field, Kind
from planeyard_core.backups.schemas import BackupSchedule
from planeyard_core.rollouts.windows import Day, MaintenanceWindow
from planeyard_core.spec.security import PodSecurity

HOUR, DAY = 3600, 24 * 3600
LABELS_HINT = "Pairs such as tier=gold, with spaces between them."
ACCEPT_RESTART = Field(
    "acceptClientRestart",
    "Go ahead even if kubelets and other watchers will need a restart",
    Kind.CHECK,
    hint="Otherwise the operation fails in that case, and leaves the tenant as it was.",
)
ACCEPT_NEW_ENDPOINT = Field(
    "acceptNewEndpoint",
    "Go ahead even if the endpoint cannot move",
    Kind.CHECK,
    hint="Kubeconfigs and nodes then have to be given the new one.",
)

_LIFETIMES = {HOUR: "1 hour", DAY: "1 day", 7 * DAY: "7 days", 30 * DAY: "30 days", 365 * DAY: "1 year"}
_INTERVALS = {HOUR: "Every hour", 6 * HOUR: "Every 6 hours", DAY: "Every day", 7 * DAY: "Every week"}


def choices_of(names: Iterable[str], none: str = "") -> dict[str, str]:
    """Labels each choice with its own name. `none`, if given, labels an empty choice that comes first."""
    return ({"": none} if none else {}) | {name: name for name in names}


def yes_or_no(unanswered: str) -> dict[str, str]:
    return {"": unanswered, "true": "Yes", "false": "No"}


def folded(*fields: Field) -> list[Field]:
    return [replace(one, folded=True) for one in fields]


def ttl_field(value: int | None, none: str = "") -> Field:
    choices = choices_of((), none) | {str(seconds): label for seconds, label in _LIFETIMES.items()}
    return Field("ttlSeconds", "Expires after", Kind.NUMBER, value, choices=choices)


def pod_security_field(value: str | None, none: str = "") -> Field:
    hint = "The level that the namespace of the control plane's pods enforces."
    return Field("podSecurity", "Pod Security", Kind.CHOICE, value, hint, choices_of(PodSecurity, none))


def schedule_fields(schedule: BackupSchedule | None, others: Mapping[str, str]) -> list[Field]:
    """`others` are the choices that are no interval."""
    seconds, keep = (schedule.interval_seconds, schedule.keep) if schedule else (None, None)
    intervals = _INTERVALS | ({seconds: f"Every {seconds:,} seconds"} if seconds and seconds not in _INTERVALS else {})
    choices = {**others, **{str(interval): label for interval, label in intervals.items()}}
    return [
        Field("backupSchedule.intervalSeconds", "Scheduled backups", Kind.NUMBER, seconds, choices=choices),
        Field("backupSchedule.keep", "How many of them to keep", Kind.NUMBER, keep, "Unless given, 7."),
    ]


def window_fields(window: MaintenanceWindow | None, hint: str) -> list[Field]:
    shown = window.model_dump() if window else {}
    start, zone, days, minutes = (
        Field(f"maintenanceWindow.{name}", label, kind, shown.get(name), about)
        for name, label, kind, about in (
            ("start", "Opens at", Kind.TEXT, f"Such as 02:30. {hint}"),
            ("timeZone", "Time zone", Kind.TEXT, "Such as Europe/Berlin or UTC."),
            ("days", "Days", Kind.CHECKS, "If none is ticked, every day."),
            ("durationMinutes", "Minutes that it stays open", Kind.NUMBER, "Unless given, 240."),
        )
    )
    return [
        replace(start, heading="Maintenance window"),
        zone,
        replace(days, choices=choices_of(get_args(Day))),
        minutes,
    ]

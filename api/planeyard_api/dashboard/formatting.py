"""These template filters put states, times and settings into plain words."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import cycle

import humanize
from markupsafe import Markup, escape

from planeyard_core.backups.schemas import BackupSchedule
from planeyard_core.clusters.schemas import Cluster, ClusterOutline
from planeyard_core.models.requests import MOST_COUNTED
from planeyard_core.plans.schemas import Plan
from planeyard_core.rollouts.schemas import Rollout, Selector
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.versions.lifetime import ENDS_SOON

_TONES = {
    "good": ("Ready", "ready", "active", "succeeded", "completed", "done"),
    "busy": ("Provisioning", "Updating", "Deleting", "pending", "running", "deleting", "revoking"),
    "warn": ("Suspended", "paused", "cordoned", "skipped", "urgent"),
    "bad": ("NotReady", "Failed", "failed", "failing"),
}


def words(name: str) -> str:
    """Turns a name such as `NotReady` into the words "Not ready"."""
    return re.sub("(?<=[a-z])(?=[A-Z])|[._]", " ", name).capitalize().replace("Api ", "API ")


def tone(state: str) -> str:
    return next((name for name, states in _TONES.items() if state in states), "idle")


def lifetime_tone(end_of_life: date) -> str:
    left = end_of_life - datetime.now(UTC).date()
    return "bad" if left < timedelta(0) else "warn" if left <= ENDS_SOON else "plain"


def relative(at: datetime) -> str:
    """Counts no seconds, since they would make a page that refreshes itself flicker."""
    distance = at - datetime.now(UTC)
    if abs(distance) < timedelta(minutes=1):
        return "just now" if distance < timedelta(seconds=1) else "in a moment"
    span = humanize.naturaldelta(abs(distance))
    return f"in {span}" if distance > timedelta(0) else f"{span} ago"


def duration(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return " ".join(f"{count:,} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count) or f"{seconds} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {re.sub('(?<=[^aeiou])y$', 'ie', noun)}s"


def total(count: int, noun: str) -> str:
    """Words the count of a list, which stops just beyond a limit."""
    return f"More than {counted(MOST_COUNTED, noun)}" if count > MOST_COUNTED else counted(count, noun)


def moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


def with_labels(rows: Markup, columns: Sequence[str]) -> Markup:
    """Gives each cell the name of its column, which a phone shows beside it. Only a template can have written a `<`."""
    names = cycle(columns)
    return Markup(re.sub("<td", lambda _: f'<td data-label="{escape(next(names))}"', rows))


def schedule(backups: BackupSchedule | None) -> str:
    if not (backups and backups.interval_seconds):
        return "On request"
    return f"Every {duration(backups.interval_seconds)}, keeping {backups.keep}"


def window(opening: MaintenanceWindow | None) -> str:
    if opening is None:
        return "Any time"
    days = ", ".join(opening.days) or "Every day"
    return f"{days} at {opening.start} {opening.time_zone}, for {duration(60 * opening.duration_minutes)}"


def pool_size(plan: Plan, clusters: Sequence[Cluster | ClusterOutline]) -> int:
    """A plan has a pool on each of its clusters that is not cordoned, and counts what is ready on all of them."""
    return plan.warm_pool * sum(not one.cordoned and one.name in (plan.clusters or [one.name]) for one in clusters)


def purpose(rollout: Rollout) -> str:
    """Names a rollout by its change, since it has no name of its own."""
    change, selector = rollout.change, rollout.selector
    if change.leave:
        noun, name = ("cluster", selector.cluster) if change.leave == "cluster" else ("datastore", selector.data_store)
        return f"Drain the {noun} {name}" if name else f"Leave the {noun}"
    targets = {
        "Upgrade to": change.version,
        "Change to the plan": change.plan,
        "Move to the datastore": change.data_store,
        "Relocate to the cluster": change.cluster,
    }
    return next((f"{verb} {target}" for verb, target in targets.items() if target), "Refresh")


def selection(selector: Selector) -> str:
    parts = [
        f"{noun} {value}"
        for noun, value in (
            *(("project", selector.project), ("plan", selector.plan), ("version", selector.version)),
            *(("datastore", selector.data_store), ("cluster", selector.cluster), ("region", selector.region)),
            *(("label", f"{key}={value}") for key, value in selector.labels.items()),
            *(("cluster label", f"{key}={value}") for key, value in selector.cluster_labels.items()),
        )
        if value
    ]
    if selector.behind_plan is not None:
        parts.append("behind their plan" if selector.behind_plan else "not behind their plan")
    if selector.tenant_ids:
        parts.append(f"{len(selector.tenant_ids):,} named by id")
    return ", ".join(parts) or "all tenants"

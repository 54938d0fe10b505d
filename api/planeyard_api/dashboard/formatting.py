"""These template filters put states, times and events into plain words."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import humanize

from planeyard_core.clusters.schemas import Cluster, Isolation
from planeyard_core.events.schemas import Event, EventType
from planeyard_core.models import conditions
from planeyard_core.models.conditions import Condition
from planeyard_core.operations.schemas import Operation, OperationKind
from planeyard_core.pki.identity import KeyTarget
from planeyard_core.plans.schemas import Plan
from planeyard_core.rollouts.schemas import Rollout, Selector
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.versions.lifetime import ENDS_SOON
from planeyard_core.workflows.schemas import Stage

_TONES = {
    "good": ("Ready", "ready", "active", "succeeded", "completed", "done"),
    "busy": ("Provisioning", "Updating", "Deleting", "pending", "running", "deleting", "revoking"),
    "warn": ("Suspended", "paused", "cordoned", "skipped", "urgent"),
    "bad": ("NotReady", "Failed", "failed", "failing"),
}
# Each condition has one headline for when it is true, and one for when it is false.
_HEADLINES = {
    conditions.READY: ("The control plane serves", "The control plane is not ready"),
    conditions.DATASTORE_READY: ("Its datastore answers", "Its datastore has a problem"),
    conditions.TENANT_OBJECTS_READY: ("Its addons and bindings are in place", "Its addons or bindings need repair"),
    conditions.MANIFESTS_APPLIED: ("Its plan's manifests are in place", "Its plan's manifests are not all in place"),
    conditions.AUTHENTICATION_READY: ("Its sign-on is set up", "Its sign-on has its former settings"),
    conditions.ROUTE_READY: ("Its route is served", "Its route is not served"),
    conditions.REACHABLE_FROM_PODS: ("Its pods can reach its API", "Its pods may not reach its API"),
    conditions.SPEC_ACCEPTED: ("Its spec is valid", "Its spec was refused"),
    conditions.WITHIN_QUOTA: ("It has room for more objects", "It is running out of storage"),
    conditions.WRITES_ALLOWED: ("Its writes are allowed", "Its writes are held back"),
    conditions.PAUSED: ("Planeyard leaves it alone", "Planeyard looks after it"),
    conditions.AUTHORITIES_VALID: ("Its CAs are valid", "A CA expires soon"),
    conditions.BACKED_UP: ("Its last scheduled backup is ready", "Its last scheduled backup failed"),
    conditions.ADOPTED: ("It runs the pods that Kamaji made", "It runs Planeyard's pods"),
    conditions.SECRETS_ENCRYPTED: ("Its Secrets are encrypted", "Some of its Secrets are not encrypted yet"),
    conditions.ON_DATASTORE: ("It is on the datastore that it names", "It is not on the datastore that it names"),
}
_STOP = ("Queued", "OldPodsStopping", "Done")
_TRANSFER = (Stage.QUEUED, Stage.PREPARING, Stage.STOPPING, Stage.COPYING, Stage.STARTING, Stage.CLEANING, "Done")
_ROLLBACK = (Stage.STOPPING_AGAIN, Stage.TAKING_BACK)
_ROTATION_PHASES = ((Stage.TRUSTING, Stage.SWITCHING, "Done"), (Stage.PREPARING, Stage.DROPPING, "Done"))
_RELOCATION = (
    *(Stage.QUEUED, Stage.PREPARING, Stage.STARTING),
    *(Stage.MOVING_ENDPOINT, Stage.STOPPING_OLD_PODS, Stage.ENDING_LOGIN, "Done"),
)
_STAGES: dict[OperationKind, tuple[str, ...]] = {
    **dict.fromkeys(OperationKind, ("Queued", "PodsStarting", "OldPodsStopping", "Done")),
    **dict.fromkeys(
        (OperationKind.CREATE, OperationKind.WAKE, OperationKind.RESUME, OperationKind.UNDELETE),
        ("Queued", "PodsStarting", "Done"),
    ),
    **dict.fromkeys((OperationKind.SLEEP, OperationKind.SUSPEND), _STOP),
    **dict.fromkeys((OperationKind.MOVE, OperationKind.RESTORE, OperationKind.RECOVER), _TRANSFER),
    OperationKind.RELOCATE: _RELOCATION,
    **dict.fromkeys((OperationKind.ADOPT, OperationKind.TRANSFER), ("Queued", "Done")),
    OperationKind.DELETE: ("Queued", "StoppingPods", "Done"),
}


class Step(NamedTuple):
    label: str
    state: str


class EventSummary(NamedTuple):
    headline: str
    detail: str = ""
    tone: str = "idle"


def words(name: str) -> str:
    """Turns a name such as `NotReady` into the words "Not ready"."""
    return re.sub("(?<=[a-z])(?=[A-Z])|[._]", " ", name).capitalize().replace("Api ", "API ")


def tone(state: str) -> str:
    return next((name for name, states in _TONES.items() if state in states), "idle")


def lifetime_tone(end_of_life: date) -> str:
    left = end_of_life - datetime.now(UTC).date()
    return "bad" if left < timedelta(0) else "warn" if left <= ENDS_SOON else "plain"


def relative(moment: datetime) -> str:
    """Counts no seconds, since they would make a page that refreshes itself flicker."""
    distance = moment - datetime.now(UTC)
    if abs(distance) < timedelta(minutes=1):
        return "just now" if distance < timedelta(seconds=1) else "in a moment"
    span = humanize.naturaldelta(abs(distance))
    return f"in {span}" if distance > timedelta(0) else f"{span} ago"


def duration(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return " ".join(f"{count:,} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count) or f"{seconds} s"


def window(opening: MaintenanceWindow | None) -> str:
    if opening is None:
        return "Any time"
    days = ", ".join(opening.days) or "Every day"
    return f"{days} at {opening.start} {opening.time_zone}, for {duration(60 * opening.duration_minutes)}"


def pool_size(plan: Plan, clusters: Sequence[Cluster]) -> int:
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


def headline(condition: Condition) -> str:
    return _HEADLINES.get(condition.type, (words(condition.type),) * 2)[condition.status == "False"]


def steps(operation: Operation) -> list[Step]:
    """Lists the usual stages of the operation's kind. Any other current stage is shown right after Queued."""
    stages = list(
        _TRANSFER if operation.stage in _TRANSFER[1:-1] and operation.kind == "create" else _STAGES[operation.kind]
    )
    if operation.stage in _ROLLBACK:
        stages = [*_TRANSFER[:-2], *_ROLLBACK, "Done"]
    if operation.kind == OperationKind.ROTATE:
        stages = next((list(phase) for phase in _ROTATION_PHASES if operation.stage in phase[:-1]), stages)
    if operation.stage not in stages:
        stages.insert(1, operation.stage)
    now = stages.index(operation.stage)
    return [
        Step(words(stage), "done" if at < now else "now" if at == now else "ahead") for at, stage in enumerate(stages)
    ]


def summarize(event: Event) -> EventSummary:
    data, (noun, _, verb) = event.data, event.type.partition(".")
    match event.type:
        case EventType.TENANT_PHASE_CHANGED:
            new_tone = tone(data["to"])
            return EventSummary(
                f"Now {words(data['to']).lower()}", data["message"] if new_tone in ("bad", "warn") else "", new_tone
            )
        case EventType.TENANT_CONDITION_CHANGED if data["reason"] == "Cleared":
            return EventSummary(f"The condition {data['condition']} no longer applies")
        case EventType.TENANT_CONDITION_CHANGED:
            title = _HEADLINES.get(data["condition"], (data["condition"],) * 2)[not data["holds"]]
            return EventSummary(title, data["message"], "good" if data["holds"] else "bad")
        case EventType.CLUSTER_ISOLATION_CHANGED:
            if data["isolation"] == Isolation.ENFORCED:
                return EventSummary(f"Cluster {data['name']} enforces NetworkPolicy", tone="good")
            return EventSummary(f"Cluster {data['name']} does not enforce NetworkPolicy", tone="bad")
        case EventType.DATASTORE_READINESS_CHANGED | EventType.CLUSTER_READINESS_CHANGED:
            if data["ready"]:
                return EventSummary(f"{words(noun)} {data['name']} is ready", tone="good")
            return EventSummary(f"{words(noun)} {data['name']} is not ready", words(data["reason"]), "bad")
        case EventType.TENANT_ROTATION_STARTED | EventType.TENANT_ROTATION_COMPLETED:
            key = "CA" if data["target"] == KeyTarget.CA else "service-account key"
            is_started = event.type == EventType.TENANT_ROTATION_STARTED
            return EventSummary(f"A new {key} is in use, beside the old" if is_started else f"Its old {key} is refused")
        case EventType.TENANT_AWAITS_ENDPOINT:
            return EventSummary("Its new pods serve, and its endpoint can be moved", tone="busy")
        case EventType.ROLLOUT_PAUSED | EventType.ROLLOUT_CANCELLED | EventType.ROLLOUT_COMPLETED:
            figures = ", ".join(f"{count:,} {state}" for state, count in data["counts"].items() if count)
            return EventSummary(f"Rollout {verb}", data["message"] or figures, tone(verb))
    if noun == "operation":
        notes = [(data.get("error") or {}).get("message", ""), *data.get("warnings", ())]
        return EventSummary(f"{words(data['kind'])} {verb}", " ".join(filter(None, notes)), tone(verb))
    title = " ".join(filter(None, [words(noun), data.get("name"), verb.replace("_", " ")]))
    return EventSummary(title, ", ".join(data.get("fields", ())))

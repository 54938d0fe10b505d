"""Puts an event into plain words."""

from datetime import datetime
from typing import NamedTuple

from planeyard_api.dashboard.formatting import counted, moment, tone, words
from planeyard_api.dashboard.tenant_status import HEADLINES, change
from planeyard_core.clusters.schemas import Isolation
from planeyard_core.events.schemas import Event, EventType
from planeyard_core.pki.identity import KeyTarget


class EventSummary(NamedTuple):
    headline: str
    detail: str = ""
    tone: str = "idle"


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
            title = HEADLINES.get(data["condition"], (data["condition"],) * 2)[not data["holds"]]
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
        case EventType.ROLLOUT_CREATED:
            return EventSummary("Rollout created", f"For {counted(data['tenants'], 'tenant')}")
        case EventType.TENANT_TRANSFERRED:
            return EventSummary(f"Transferred {'into' if data['direction'] == 'in' else 'out of'} {event.project}")
    if noun == "operation":
        notes = [(data.get("error") or {}).get("message", ""), *data.get("warnings", ())]
        return EventSummary(
            f"{change(data['kind'], data.get('target'))} {verb}", " ".join(filter(None, notes)), tone(verb)
        )
    title = " ".join(filter(None, [words(noun), data.get("name"), verb.replace("_", " ")]))
    notes = [*data.get("fields", ()), *([f"role {data['role']}"] if "role" in data else [])]
    if expiry := data.get("expiresAt"):
        notes.append(f"valid until {moment(datetime.fromisoformat(expiry))}")
    return EventSummary(title, ", ".join(notes))

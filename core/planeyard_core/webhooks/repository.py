"""Finds, changes and shows the rows of webhooks and of their deliveries. Nothing here commits."""

from sqlalchemy.orm import Session

from planeyard_core.events.repository import event_view, record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.models.requests import WriteOptions
from planeyard_core.platform.named import find_named, living, named_fields, revise
from planeyard_core.webhooks.schemas import Attempt, Delivery, Webhook
from planeyard_core.webhooks.tables import DeliveryRow, WebhookRow


def find_webhook(session: Session, id_or_name: str, change: WriteOptions | None = None) -> WebhookRow:
    return find_named(session, living(WebhookRow), id_or_name, change)


def webhook_settings(row: WebhookRow) -> Document:
    return {"url": row.url, "eventTypes": row.event_types, "paused": row.paused}


def note_change(session: Session, row: WebhookRow, fields: list[str]) -> None:
    if "url" in fields:
        row.failing_since = None
    if revise(session, row):
        record(session, EventType.WEBHOOK_CREATED, row.id, {"name": row.name})
    else:
        record(session, EventType.WEBHOOK_UPDATED, row.id, {"name": row.name, "fields": fields})


def webhook_view(row: WebhookRow) -> Webhook:
    return Webhook.model_validate(named_fields(row) | webhook_settings(row) | {"failingSince": row.failing_since})


def delivery_view(row: DeliveryRow) -> Delivery:
    same = {
        name: getattr(row, name) for name in ("id", "webhook_id", "event_id", "state", "next_attempt_at", "created_at")
    }
    attempts = [Attempt.model_validate(one) for one in row.attempts]
    return Delivery(**same, event_type=row.event.type, event=event_view(row.event), attempts=attempts)

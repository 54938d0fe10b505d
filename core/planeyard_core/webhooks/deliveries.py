"""Turns new events into a webhook's deliveries, and finds the one to try next."""

from uuid import UUID

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from planeyard_core.events.ordering import number_events
from planeyard_core.events.schemas import types_matching
from planeyard_core.events.tables import EventRow
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.tables import WorkRow
from planeyard_core.webhooks.schemas import DeliveryState
from planeyard_core.webhooks.tables import DeliveryRow, WebhookRow

_BATCH = 500
_IS_IDLE = ~WebhookRow.paused & (WorkRow.attempts == 0) & or_(WorkRow.due_at.is_(None), WorkRow.due_at > func.now())
_WEBHOOKS = select(WebhookRow.id, WebhookRow.cursor, _IS_IDLE).join(WorkRow, WorkRow.subject_id == WebhookRow.id)


def lock_webhook(session: Session, webhook_id: UUID) -> None:
    session.execute(select(WebhookRow.id).filter_by(id=webhook_id).with_for_update(key_share=True))


def get_webhook(session: Session, webhook_id: UUID) -> WebhookRow:
    return session.get_one(WebhookRow, webhook_id)


def find_delivery(session: Session, delivery_id: UUID) -> DeliveryRow | None:
    return session.get(DeliveryRow, delivery_id)


def wake_webhooks(database: Database) -> None:
    """Calls for a run of the webhooks that are behind the log. One whose receiver is down waits for its back-off."""
    with database.autocommit() as session:
        webhooks = session.connection().execute(_WEBHOOKS).all()
    if not webhooks:
        return
    with database.transaction() as session:
        head = number_events(session)
    if behind := [webhook_id for webhook_id, cursor, is_idle in webhooks if is_idle and cursor < head]:
        with database.transaction() as session:
            work.mark_due(session, behind)


def next_delivery(session: Session, webhook: WebhookRow) -> DeliveryRow | None:
    news = select(EventRow.id, EventRow.position, EventRow.type).where(EventRow.position > webhook.cursor)
    wanted, now = {kind for pattern in webhook.event_types for kind in types_matching(pattern)}, utc_now()
    for event_id, position, kind in session.execute(news.order_by(EventRow.position).limit(_BATCH)).all():
        webhook.cursor = position or 0
        if not wanted or kind in wanted:
            times = {"created_at": now, "requested_at": now, "next_attempt_at": now}
            session.add(DeliveryRow(webhook_id=webhook.id, event_id=event_id, state=DeliveryState.PENDING, **times))
    waiting = select(DeliveryRow).filter_by(webhook_id=webhook.id).where(DeliveryRow.next_attempt_at.is_not(None))
    # First attempts go first, so that events on which the receiver hangs hold up no others.
    untried = session.scalar(waiting.filter_by(failures=0).order_by(DeliveryRow.position).limit(1))
    return untried or session.scalar(waiting.order_by(DeliveryRow.next_attempt_at).limit(1))

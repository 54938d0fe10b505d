"""A run for one webhook: turn new events into deliveries, and try those that are due."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from planeyard_core.events.ordering import number_events
from planeyard_core.events.repository import event_view
from planeyard_core.events.schemas import types_matching
from planeyard_core.events.tables import EventRow
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.tables import WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.webhooks.schemas import Attempt, DeliveryState
from planeyard_core.webhooks.tables import WEBHOOK_SECRETS, DeliveryRow, WebhookRow
from planeyard_worker.reconciler.lease import Lease
from planeyard_worker.webhooks.sending import Ranges, send

_BATCH = 500
# So that a worker that is told to stop does not wait for a backlog.
_RUN_TIME = timedelta(seconds=2)
_LONGEST_PAUSE = timedelta(hours=1)
_GIVE_UP_AFTER = timedelta(days=3)
_KEPT_ATTEMPTS = 10


def wake_webhooks(database: Database) -> None:
    """Those that are behind the log. One whose receiver cannot be reached waits for its back-off."""
    idle = select(WebhookRow.id, WebhookRow.cursor).join(WorkRow, WorkRow.subject_id == WebhookRow.id)
    idle = idle.where(
        ~WebhookRow.paused, WorkRow.attempts == 0, or_(WorkRow.due_at.is_(None), WorkRow.due_at > func.now())
    )
    with database.transaction() as session:
        head, webhooks = number_events(session), session.execute(idle).all()
    if behind := [webhook_id for webhook_id, cursor in webhooks if cursor < head]:
        with database.transaction() as session:
            work.mark_due(session, behind)


def deliver(lease: Lease, vault: Vault, allowed: Ranges) -> None:
    stop_at = utc_now() + _RUN_TIME
    while True:
        with lease.transaction() as session:
            webhook = session.get_one(WebhookRow, lease.claim.subject_id)
            delivery = None if webhook.paused else _next_delivery(session, webhook)
        now = utc_now()
        due_at = delivery.next_attempt_at if delivery else None
        if delivery is None or due_at is None or due_at > now or now > stop_at:
            lease.end(due_at - now if due_at else None, failed=False)
            return
        secrets = vault.open(WEBHOOK_SECRETS, webhook.id, webhook.sealed_secrets)
        signing = secrets if webhook.old_secret_until and now < webhook.old_secret_until else secrets[:1]
        attempt, is_reached = send(webhook.url, signing, event_view(delivery.event), allowed)
        with lease.transaction() as session:
            _note(session, delivery.id, attempt)
        # The others would fare no better.
        if not is_reached:
            lease.end(None, failed=True)
            return


def _next_delivery(session: Session, webhook: WebhookRow) -> DeliveryRow | None:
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


def _note(session: Session, delivery_id: UUID, attempt: Attempt) -> None:
    # Its event may have been pruned meanwhile.
    if (row := session.get(DeliveryRow, delivery_id)) is None:
        return
    webhook, now = session.get_one(WebhookRow, row.webhook_id), utc_now()
    webhook.failing_since = (webhook.failing_since or attempt.at) if attempt.error else None
    row.attempts = [*row.attempts, attempt.document()][-_KEPT_ATTEMPTS:]
    # A redelivery that was asked for during the attempt is still owed.
    if row.requested_at > attempt.at:
        return
    if attempt.error is None:
        row.state, row.next_attempt_at = DeliveryState.SUCCEEDED, None
    elif now - row.requested_at > _GIVE_UP_AFTER:
        row.state, row.next_attempt_at = DeliveryState.FAILED, None
    else:
        row.next_attempt_at = now + min(timedelta(seconds=2 ** min(row.failures, 12)), _LONGEST_PAUSE)
        row.failures += 1

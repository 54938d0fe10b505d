"""Turns new events into a webhook's deliveries, and tries those that are due."""

from datetime import timedelta
from functools import partial
from http import HTTPStatus
from uuid import UUID

from planeyard_core.events.repository import event_view
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.vault import Vault
from planeyard_core.webhooks.deliveries import find_delivery, get_webhook, lock_webhook, next_delivery
from planeyard_core.webhooks.repository import note_change
from planeyard_core.webhooks.schemas import Attempt, DeliveryState
from planeyard_core.webhooks.tables import WEBHOOK_SECRETS, WebhookRow
from planeyard_worker.controllers.webhook.sending import Ranges, Sent, send
from planeyard_worker.drivers.admin import while_renewing
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import FAILED, BackOff, Result

# A run is short, so that a worker that is told to stop does not wait for a backlog.
_RUN_TIME = timedelta(seconds=2)
# Each delivery backs off by itself, so one event that the receiver refuses holds up no other.
_DELIVERY_BACK_OFF = BackOff(first_seconds=1, longest_seconds=3600)
_GIVE_UP_AFTER = timedelta(days=3)
_KEPT_ATTEMPTS = 10
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
_LONGEST_QUIET = timedelta(hours=1)


class WebhookController(Controller):
    kind = WorkKind.WEBHOOK

    def hold(self, session: Session, claim: work.Claim) -> None:
        lock_webhook(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        return _deliver(lease, self.context.vault, self.context.settings.webhook_allowed_cidrs)


def _deliver(lease: Lease, vault: Vault, allowed: Ranges) -> Result:
    stop_at = utc_now() + _RUN_TIME
    while True:
        with lease.transaction() as session:
            webhook = get_webhook(session, lease.claim.subject_id)
            delivery = None if webhook.paused else next_delivery(session, webhook)
        now = utc_now()
        due_at = delivery.next_attempt_at if delivery else None
        due_at = due_at and max(due_at, webhook.quiet_until or due_at)
        if delivery is None or due_at is None or due_at > now or now > stop_at:
            return Result(again_in=due_at - now if due_at else None)
        secrets = vault.open(WEBHOOK_SECRETS, webhook.id, webhook.sealed_secrets)
        signing = secrets if webhook.old_secret_until and now < webhook.old_secret_until else secrets[:1]
        sent = while_renewing(lease.renew, partial(send, webhook.url, signing, event_view(delivery.event), allowed))
        with lease.transaction() as session:
            _note(session, delivery.id, sent.attempt)
            # An answer from a URL that has been replaced meanwhile says nothing of the new one.
            if (row := get_webhook(session, webhook.id)).url == webhook.url:
                row.failing_since = (row.failing_since or sent.attempt.at) if sent.attempt.error else None
                _heed(session, row, sent)
        # The receiver cannot be reached or is overloaded, so the other deliveries would fail too.
        if not sent.is_reached or sent.attempt.status in _OVERLOADED:
            return FAILED


def _heed(session: Session, webhook: WebhookRow, sent: Sent) -> None:
    """Does what the receiver has asked for, in the ways that Standard Webhooks gives it."""
    if sent.attempt.status == HTTPStatus.GONE and not webhook.paused:
        webhook.paused = True
        note_change(session, webhook, ["paused"])
    if sent.retry_after:
        webhook.quiet_until = utc_now() + min(sent.retry_after, _LONGEST_QUIET)


def _note(session: Session, delivery_id: UUID, attempt: Attempt) -> None:
    # Its event may have been pruned meanwhile.
    if (row := find_delivery(session, delivery_id)) is None:
        return
    now = utc_now()
    row.attempts = [*row.attempts, attempt.document()][-_KEPT_ATTEMPTS:]
    # A redelivery that was asked for during the attempt is still owed.
    if row.requested_at > attempt.at:
        return
    if attempt.error is None:
        row.state, row.next_attempt_at = DeliveryState.SUCCEEDED, None
    elif now - row.requested_at > _GIVE_UP_AFTER:
        row.state, row.next_attempt_at = DeliveryState.FAILED, None
    else:
        row.next_attempt_at = now + _DELIVERY_BACK_OFF.after(row.failures)
        row.failures += 1

"""Serves webhooks and the log of their deliveries. Only workers call a receiver."""

import base64
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network, ip_address
from urllib.parse import urlsplit
from uuid import UUID

from sqlalchemy import Select, delete, func, select

from planeyard_core.errors import InvalidError, NotFoundError, WrongStateError
from planeyard_core.events.ordering import number_events
from planeyard_core.events.repository import changed_fields, record
from planeyard_core.events.schemas import EventType
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, PageQuery, Role, WriteOptions
from planeyard_core.network import is_allowed_target
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, advisory_lock, utc_now
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.named import living, new_named
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.webhooks.repository import delivery_view, find_webhook, note_change, webhook_settings, webhook_view
from planeyard_core.webhooks.schemas import (
    MAX_WEBHOOKS,
    NOT_PUBLIC,
    Delivery,
    DeliveryPage,
    DeliveryQuery,
    DeliveryState,
    Webhook,
    WebhookCreate,
    WebhookPage,
    WebhookPatch,
    WebhookSettings,
    WebhookWithSecret,
)
from planeyard_core.webhooks.tables import WEBHOOK_SECRETS, DeliveryRow, WebhookRow

_OLD_SECRET_TIME = timedelta(hours=24)


class WebhookService(Service):
    def __init__(self, database: Database, vault: Vault, allowed: Sequence[IPv4Network | IPv6Network]) -> None:
        super().__init__(database, vault)
        self._allowed = allowed

    @with_impact
    def create(self, caller: Caller, request: WebhookCreate, options: WriteOptions) -> WebhookWithSecret:
        def add() -> WebhookWithSecret:
            advisory_lock(session, "webhooks")
            row = new_named(session, WebhookRow, request.name)
            if session.scalars(select(func.count(WebhookRow.id))).one() >= MAX_WEBHOOKS:
                raise WrongStateError("TooManyWebhooks", f"There can be {MAX_WEBHOOKS} webhooks. Delete one first.")
            self._assign(row, request)
            row.cursor, secret = number_events(session), self._add_secret(row, [], options)
            note_change(session, row, [])
            session.add(WorkRow(subject_id=row.id, kind=WorkKind.WEBHOOK))
            return WebhookWithSecret(**dict(webhook_view(row)), secret=secret)

        with self._acting(caller, Role.ADMIN, options) as session:
            keys = IdempotencyKeys(session, self._vault, caller, options)
            return keys.once(["create webhook", request.document()], WebhookWithSecret, add)

    def get(self, caller: Caller, id_or_name: str) -> Webhook:
        with self._acting(caller, Role.ADMIN) as session:
            return webhook_view(find_webhook(session, id_or_name))

    @with_impact
    def update(
        self, caller: Caller, id_or_name: str, patches: Sequence[WebhookPatch], options: WriteOptions
    ) -> Webhook:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = find_webhook(session, id_or_name, options)
            before = webhook_settings(row)
            self._assign(row, WebhookSettings.parse(before).patched(patches))
            if fields := changed_fields(before, webhook_settings(row)):
                row.quiet_until = None
                note_change(session, row, fields)
                work.mark_due(session, [row.id])
            return webhook_view(row)

    @with_impact
    def rotate(self, caller: Caller, id_or_name: str, options: WriteOptions) -> WebhookWithSecret:
        def renew() -> WebhookWithSecret:
            row = find_webhook(session, id_or_name, options)
            secret = self._add_secret(row, self._vault.open(WEBHOOK_SECRETS, row.id, row.sealed_secrets)[:1], options)
            row.old_secret_until = utc_now() + _OLD_SECRET_TIME
            note_change(session, row, ["secret"])
            return WebhookWithSecret(**dict(webhook_view(row)), secret=secret)

        with self._acting(caller, Role.ADMIN, options) as session:
            keys = IdempotencyKeys(session, self._vault, caller, options)
            return keys.once(["rotate webhook", id_or_name], WebhookWithSecret, renew)

    @with_impact
    def delete(self, caller: Caller, id_or_name: str, options: WriteOptions) -> Webhook:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = find_webhook(session, id_or_name, options)
            session.execute(delete(WorkRow).filter_by(subject_id=row.id))
            session.delete(row)
            record(session, EventType.WEBHOOK_DELETED, row.id, {"name": row.name})
            return webhook_view(row)

    def deliveries(
        self, caller: Caller, id_or_name: str, query: DeliveryQuery, *, newest_first: bool = False
    ) -> DeliveryPage:
        with self._acting(caller, Role.ADMIN) as session:
            rows = _deliveries(webhook_id := find_webhook(session, id_or_name).id, query)
            page, token = fetch_page(
                session, rows, DeliveryRow.position, query, f"deliveries/{webhook_id}", newest_first=newest_first
            )
            return DeliveryPage(items=[delivery_view(row) for row in page], next_page_token=token)

    def count_deliveries(self, caller: Caller, webhook_id: UUID, query: DeliveryQuery) -> int:
        with self._acting(caller, Role.ADMIN) as session:
            return count_rows(session, _deliveries(webhook_id, query))

    @with_impact
    def redeliver(self, caller: Caller, id_or_name: str, delivery_id: UUID, options: WriteOptions) -> Delivery:
        with self._acting(caller, Role.ADMIN, options) as session:
            webhook = find_webhook(session, id_or_name, options)
            row = session.scalar(select(DeliveryRow).filter_by(id=delivery_id, webhook_id=webhook.id))
            if row is None:
                raise NotFoundError("DeliveryNotFound", f"The webhook has no delivery with id {delivery_id}.")
            row.state, row.failures = DeliveryState.PENDING, 0
            row.requested_at = row.next_attempt_at = utc_now()
            data = {"name": webhook.name, "eventId": row.event_id}
            record(session, EventType.WEBHOOK_REDELIVERY_REQUESTED, webhook.id, data)
            work.mark_due(session, [webhook.id])
            return delivery_view(row)

    def _assign(self, row: WebhookRow, settings: WebhookSettings) -> None:
        # Only an address is checked here. The worker checks a name each time that it resolves it.
        host = str(urlsplit(settings.url).hostname)
        with suppress(ValueError):
            address = ip_address("127.0.0.1" if host.rstrip(".").rpartition(".")[2] == "localhost" else host)
            if settings.url != row.url and not is_allowed_target(address, self._allowed):
                raise InvalidError.at("url", f"{host} {NOT_PUBLIC}")
        row.url, row.event_types, row.paused = settings.url, settings.event_types, settings.paused

    def _add_secret(self, row: WebhookRow, older: list[str], options: WriteOptions) -> str:
        secret = "whsec_" + base64.b64encode(os.urandom(32)).decode()
        row.sealed_secrets = self._vault.seal(WEBHOOK_SECRETS, row.id, [secret, *older])
        return "" if options.dry_run else secret

    def list(self, caller: Caller, query: PageQuery) -> WebhookPage:
        with self._acting(caller, Role.ADMIN) as session:
            page, token = fetch_page(session, living(WebhookRow), WebhookRow.position, query, "webhooks")
            return WebhookPage(items=[webhook_view(row) for row in page], next_page_token=token)


def _deliveries(webhook_id: UUID, query: DeliveryQuery) -> Select[DeliveryRow]:
    rows = select(DeliveryRow).filter_by(webhook_id=webhook_id)
    return rows.filter_by(state=query.state) if query.state else rows

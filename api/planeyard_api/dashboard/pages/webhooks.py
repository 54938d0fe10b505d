from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, deletion, reveal
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import EVERYTHING, Visit, go_to
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.webhooks.schemas import DeliveryQuery, WebhookCreate, WebhookPatch, WebhookWithSecret

router = PageRouter("/webhooks")


@router.page("", Role.ADMIN, menu="Webhooks")
def webhooks(visit: Visit) -> Response:
    return visit.render("webhooks", title="Webhooks", page=visit.services.webhooks.list(visit.caller, EVERYTHING))


@router.page("/{webhook_id:uuid}", Role.ADMIN)
def deliveries(visit: Visit, webhook_id: UUID) -> Response:
    service, query = visit.services.webhooks, visit.query(DeliveryQuery)
    webhook = service.get(visit.caller, str(webhook_id))
    page = service.deliveries(visit.caller, str(webhook_id), query, newest_first=True)
    return visit.render("webhook", title=webhook.name, webhook=webhook, page=page)


@router.form("/new", Role.ADMIN)
def create(visit: Visit) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        return _secret(visit, visit.services.webhooks.create(visit.caller, WebhookCreate.parse(document), options))

    fields = [Field("name", "Name", required=True), *_settings({})]
    return Form("New webhook", "Create the webhook", "/webhooks", run, fields, "Events are posted to it, signed.")


@router.form("/{webhook_id:uuid}/edit", Role.ADMIN)
def edit(visit: Visit, webhook_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        visit.services.webhooks.update(visit.caller, str(webhook_id), [WebhookPatch.parse(document)], options)

    webhook = visit.services.webhooks.get(visit.caller, str(webhook_id))
    fields, back = _settings(webhook.document()), f"/webhooks/{webhook_id}"
    return Form(f"Edit {webhook.name}", "Save", back, run, fields, etag=webhook.etag, is_patch=True)


@router.form("/{webhook_id:uuid}/rotate", Role.ADMIN)
def rotate(visit: Visit, webhook_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> Response:
        return _secret(visit, visit.services.webhooks.rotate(visit.caller, str(webhook_id), options))

    title = f"A new secret for {visit.services.webhooks.get(visit.caller, str(webhook_id)).name}"
    return Form(
        title, "Make a new secret", f"/webhooks/{webhook_id}", run, intro="The old one signs for 24 hours more."
    )


@router.form("/{webhook_id:uuid}/delete", Role.ADMIN)
def delete(visit: Visit, webhook_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        visit.services.webhooks.delete(visit.caller, str(webhook_id), options)

    name = visit.services.webhooks.get(visit.caller, str(webhook_id)).name
    return deletion("webhook", name, "/webhooks", "Its deliveries go with it, also those that still wait.", run)


@router.page("/{webhook_id:uuid}/deliveries/{delivery_id:uuid}/redeliver", Role.ADMIN, "POST")
def redeliver(visit: Visit, webhook_id: UUID, delivery_id: UUID) -> Response:
    visit.services.webhooks.redeliver(visit.caller, str(webhook_id), delivery_id, WriteOptions())
    return go_to(f"/webhooks/{webhook_id}")


def _settings(webhook: Document) -> list[Field]:
    hint = "Such as operation.failed or tenant.*, with spaces between them. Empty is all."
    return [
        Field("url", "URL", value=webhook.get("url"), required=True),
        Field("eventTypes", "Events", Kind.WORDS, webhook.get("eventTypes"), hint),
        Field("paused", "Pause it: events wait until it is resumed", Kind.CHECK, webhook.get("paused")),
    ]


def _secret(visit: Visit, webhook: WebhookWithSecret) -> Response:
    note = "The receiver checks signatures with it, as in Standard Webhooks."
    return reveal(visit, f"The secret of {webhook.name}", webhook.secret, note, f"/webhooks/{webhook.id}")

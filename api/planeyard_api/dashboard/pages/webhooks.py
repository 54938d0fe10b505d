from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, deletion_form, secret_page
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.webhooks.schemas import DeliveryQuery, WebhookCreate, WebhookPatch, WebhookWithSecret

router = PageRouter("/webhooks")


@router.page("", Role.ADMIN, menu="Webhooks")
def webhooks(ctx: PageContext) -> Response:
    return ctx.render("webhooks", title="Webhooks", page=ctx.services.webhooks.list(ctx.caller, LARGEST_PAGE))


@router.page("/{webhook_id:uuid}", Role.ADMIN)
def deliveries(ctx: PageContext, webhook_id: UUID) -> Response:
    service, query = ctx.services.webhooks, ctx.query(DeliveryQuery)
    webhook = service.get(ctx.caller, str(webhook_id))
    page = service.deliveries(ctx.caller, str(webhook_id), query, newest_first=True)
    return ctx.render("webhook", title=webhook.name, webhook=webhook, page=page)


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        return _secret(ctx, ctx.services.webhooks.create(ctx.caller, WebhookCreate.parse(document), options))

    fields = [Field("name", "Name", required=True), *_settings({})]
    return Form("New webhook", "Create the webhook", "/webhooks", run, fields, "Events are posted to it, signed.")


@router.form("/{webhook_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, webhook_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.webhooks.update(ctx.caller, str(webhook_id), [WebhookPatch.parse(document)], options)

    webhook = ctx.services.webhooks.get(ctx.caller, str(webhook_id))
    fields, back = _settings(webhook.document()), f"/webhooks/{webhook_id}"
    return Form(f"Edit {webhook.name}", "Save", back, run, fields, etag=webhook.etag, is_patch=True)


@router.form("/{webhook_id:uuid}/rotate", Role.ADMIN)
def rotate(ctx: PageContext, webhook_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> Response:
        return _secret(ctx, ctx.services.webhooks.rotate(ctx.caller, str(webhook_id), options))

    title = f"A new secret for {ctx.services.webhooks.get(ctx.caller, str(webhook_id)).name}"
    return Form(
        title, "Make a new secret", f"/webhooks/{webhook_id}", run, intro="The old one signs for 24 hours more."
    )


@router.form("/{webhook_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, webhook_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.webhooks.delete(ctx.caller, str(webhook_id), options)

    name = ctx.services.webhooks.get(ctx.caller, str(webhook_id)).name
    return deletion_form("webhook", name, "/webhooks", "Its deliveries go with it, also those that still wait.", run)


@router.page("/{webhook_id:uuid}/deliveries/{delivery_id:uuid}/redeliver", Role.ADMIN, "POST")
def redeliver(ctx: PageContext, webhook_id: UUID, delivery_id: UUID) -> Response:
    ctx.services.webhooks.redeliver(ctx.caller, str(webhook_id), delivery_id, WriteOptions())
    return redirect(f"/webhooks/{webhook_id}")


def _settings(webhook: Document) -> list[Field]:
    hint = "Such as operation.failed or tenant.*, with spaces between them. Empty is all."
    return [
        Field("url", "URL", value=webhook.get("url"), required=True),
        Field("eventTypes", "Events", Kind.WORDS, webhook.get("eventTypes"), hint),
        Field("paused", "Pause it: events wait until it is resumed", Kind.CHECK, webhook.get("paused")),
    ]


def _secret(ctx: PageContext, webhook: WebhookWithSecret) -> Response:
    note = "The receiver checks signatures with it, as in Standard Webhooks."
    return secret_page(ctx, f"The secret of {webhook.name}", webhook.secret, note, f"/webhooks/{webhook.id}")

from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.choices import EVENT_PATTERNS
from planeyard_api.dashboard.common_fields import choices_of
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, deletion_form, secret_page
from planeyard_api.dashboard.listing import listing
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
    service = ctx.services.webhooks
    webhook = service.get(ctx.caller, str(webhook_id))
    page = listing(
        ctx,
        DeliveryQuery,
        lambda caller, query: service.deliveries(caller, str(webhook_id), query, newest_first=True),
        lambda caller, query: service.count_deliveries(caller, webhook_id, query),
    )
    return ctx.render("webhook", title=webhook.name, webhook=webhook, page=page)


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        return _secret(ctx, ctx.services.webhooks.create(ctx.caller, WebhookCreate.parse(document), options))

    fields = [Field("name", "Name", required=True), *_settings({})]
    return Form(
        "New webhook",
        "Create the webhook",
        "/webhooks",
        run,
        fields,
        "Events are posted to it, signed.",
        shows_secret=True,
    )


@router.form("/{webhook_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, webhook_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.webhooks.update(ctx.caller, str(webhook_id), [WebhookPatch.parse(document)], options)

    webhook = ctx.services.webhooks.get(ctx.caller, str(webhook_id))
    fields, back = _settings(webhook.document()), f"/webhooks/{webhook_id}"
    return Form(
        f"Edit the webhook {webhook.name}",
        "Save",
        back,
        run,
        fields,
        done=f"The webhook {webhook.name} is saved.",
        etag=webhook.etag,
        is_patch=True,
    )


@router.form("/{webhook_id:uuid}/rotate", Role.ADMIN)
def rotate(ctx: PageContext, webhook_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> Response:
        return _secret(ctx, ctx.services.webhooks.rotate(ctx.caller, str(webhook_id), options))

    webhook = ctx.services.webhooks.get(ctx.caller, str(webhook_id))
    return Form(
        f"A new secret for the webhook {webhook.name}",
        "Make a new secret",
        f"/webhooks/{webhook_id}",
        run,
        intro="The old one signs for 24 hours more.",
        subject=f"It sends to {webhook.url}",
        shows_secret=True,
    )


@router.form("/{webhook_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, webhook_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.webhooks.delete(ctx.caller, str(webhook_id), options)

    name = ctx.services.webhooks.get(ctx.caller, str(webhook_id)).name
    return deletion_form("webhook", name, "/webhooks", "Its deliveries go with it, also those that still wait.", run)


@router.page("/{webhook_id:uuid}/deliveries/{delivery_id:uuid}/redeliver", Role.ADMIN, "POST")
def redeliver(ctx: PageContext, webhook_id: UUID, delivery_id: UUID) -> Response:
    delivery = ctx.services.webhooks.redeliver(ctx.caller, str(webhook_id), delivery_id, WriteOptions())
    return redirect(f"/webhooks/{webhook_id}", f"The event {delivery.event_type} will be sent again.")


def _settings(webhook: Document) -> list[Field]:
    hint = "If none is ticked, all. One that ends in * also stands for the types that later releases add."
    return [
        Field("url", "URL", value=webhook.get("url"), required=True),
        Field("paused", "Pause it: events wait until it is resumed", Kind.CHECK, webhook.get("paused")),
        Field("eventTypes", "Events", Kind.CHECKS, webhook.get("eventTypes"), hint, choices_of(EVENT_PATTERNS)),
    ]


def _secret(ctx: PageContext, webhook: WebhookWithSecret) -> Response:
    note = "The receiver checks signatures with it, as in Standard Webhooks."
    return secret_page(ctx, f"The secret of {webhook.name}", webhook.secret, note, f"/webhooks/{webhook.id}")

from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    Calling,
    ChangeOptions,
    CreateOptions,
    DryRunOptions,
    IdOrName,
    Using,
    answer,
    api_router,
    created,
)
from planeyard_api.rest.problems import documented
from planeyard_core.models.requests import Nothing, PageQuery
from planeyard_core.webhooks.schemas import (
    Delivery,
    DeliveryPage,
    DeliveryQuery,
    Webhook,
    WebhookCreate,
    WebhookPage,
    WebhookPatch,
    WebhookWithSecret,
)

router = api_router("/webhooks", "Webhooks")


@router.post("", status_code=201, response_model=WebhookWithSecret, responses=documented(409))
def create_webhook(body: WebhookCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    """It gets the events from now on."""
    webhook = services.webhooks.create(caller, body, options)
    return created(webhook, 201, f"/webhooks/{webhook.id}", options)


@router.get("", response_model=WebhookPage)
def list_webhooks(query: Annotated[PageQuery, Query()], caller: Calling, services: Using) -> Response:
    return answer(services.webhooks.list(caller, query))


@router.get("/{id}", response_model=Webhook, responses=documented(404))
def get_webhook(webhook: IdOrName, caller: Calling, services: Using) -> Response:
    return answer(services.webhooks.get(caller, webhook))


@router.patch("/{id}", response_model=Webhook, responses=documented(404, 412))
def update_webhook(
    webhook: IdOrName, body: WebhookPatch, options: ChangeOptions, caller: Calling, services: Using
) -> Response:
    return answer(services.webhooks.update(caller, webhook, [body], options))


@router.delete("/{id}", response_model=Webhook, responses=CHANGE_PROBLEMS)
def delete_webhook(webhook: IdOrName, options: ChangeOptions, caller: Calling, services: Using) -> Response:
    """Its deliveries go with it."""
    return answer(services.webhooks.delete(caller, webhook, options))


@router.post("/{id}/rotate", response_model=WebhookWithSecret, responses=documented(404))
def rotate_webhook(
    webhook: IdOrName, options: CreateOptions, caller: Calling, services: Using, _: Nothing | None = None
) -> Response:
    """Makes a new secret. The old one signs too, for 24 hours."""
    return answer(services.webhooks.rotate(caller, webhook, options))


@router.get("/{id}/deliveries", response_model=DeliveryPage, responses=documented(404))
def list_deliveries(
    webhook: IdOrName, query: Annotated[DeliveryQuery, Query()], caller: Calling, services: Using
) -> Response:
    return answer(services.webhooks.deliveries(caller, webhook, query))


@router.post(
    "/{id}/deliveries/{deliveryId}/redeliver", status_code=202, response_model=Delivery, responses=documented(404)
)
def redeliver(
    webhook: IdOrName,
    delivery_id: Annotated[UUID, Path(alias="deliveryId")],
    options: DryRunOptions,
    caller: Calling,
    services: Using,
    _: Nothing | None = None,
) -> Response:
    """Sends the event again, with the same `webhook-id`."""
    return answer(services.webhooks.redeliver(caller, webhook, delivery_id, options), 202)

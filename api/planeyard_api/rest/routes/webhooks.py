from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    CallerDep,
    ChangeOptions,
    CreateOptions,
    DryRunOptions,
    IdOrName,
    ServicesDep,
    api_router,
    created_response,
    json_response,
)
from planeyard_api.rest.problems import problem_responses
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


@router.post("", status_code=201, response_model=WebhookWithSecret, responses=problem_responses(409))
def create_webhook(body: WebhookCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """It gets the events from now on."""
    webhook = services.webhooks.create(caller, body, options)
    return created_response(webhook, 201, f"/webhooks/{webhook.id}", options)


@router.get("", response_model=WebhookPage)
def list_webhooks(query: Annotated[PageQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.webhooks.list(caller, query))


@router.get("/{id}", response_model=Webhook, responses=problem_responses(404))
def get_webhook(webhook: IdOrName, caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.webhooks.get(caller, webhook))


@router.patch("/{id}", response_model=Webhook, responses=problem_responses(404, 412))
def update_webhook(
    webhook: IdOrName, body: WebhookPatch, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.webhooks.update(caller, webhook, [body], options))


@router.delete("/{id}", response_model=Webhook, responses=CHANGE_PROBLEMS)
def delete_webhook(webhook: IdOrName, options: ChangeOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Its deliveries go with it."""
    return json_response(services.webhooks.delete(caller, webhook, options))


@router.post("/{id}/rotate", response_model=WebhookWithSecret, responses=problem_responses(404))
def rotate_webhook(
    webhook: IdOrName, options: CreateOptions, caller: CallerDep, services: ServicesDep, _: Nothing | None = None
) -> Response:
    """Makes a new secret. The old one signs too, for 24 hours."""
    return json_response(services.webhooks.rotate(caller, webhook, options))


@router.get("/{id}/deliveries", response_model=DeliveryPage, responses=problem_responses(404))
def list_deliveries(
    webhook: IdOrName, query: Annotated[DeliveryQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.webhooks.deliveries(caller, webhook, query))


@router.post(
    "/{id}/deliveries/{deliveryId}/redeliver",
    status_code=202,
    response_model=Delivery,
    responses=problem_responses(404),
)
def redeliver(
    webhook: IdOrName,
    delivery_id: Annotated[UUID, Path(alias="deliveryId")],
    options: DryRunOptions,
    caller: CallerDep,
    services: ServicesDep,
    _: Nothing | None = None,
) -> Response:
    """Sends the event again, with the same `webhook-id`."""
    return json_response(services.webhooks.redeliver(caller, webhook, delivery_id, options), 202)

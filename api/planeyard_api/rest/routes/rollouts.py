from functools import partial
from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    CallerDep,
    ChangeOptions,
    CreateOptions,
    PathId,
    ServicesDep,
    api_router,
    json_response,
    started_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.models.requests import Nothing
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.rollouts.schemas import (
    Resumption,
    Rollout,
    RolloutCreate,
    RolloutPage,
    RolloutPatch,
    RolloutQuery,
    RolloutTenantPage,
    RolloutTenantQuery,
)

router = api_router("/rollouts", "Rollouts")
_action = partial(router.post, response_model=Rollout, responses=CHANGE_PROBLEMS)


@router.post("", status_code=202, response_model=Rollout)
def create_rollout(body: RolloutCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Answers at once. A dry run lists whom it would touch, and whom it would skip."""
    return started_response(services.rollouts.create(caller, body, options), options)


@router.get("", response_model=RolloutPage)
def list_rollouts(query: Annotated[RolloutQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    """The newest first."""
    return json_response(services.rollouts.list(caller, query))


@router.get("/{id}", response_model=Rollout, responses=problem_responses(404))
async def get_rollout(
    rollout_id: PathId, query: Annotated[WaitQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    """With `wait`, answers as soon as it has paused or ended."""
    return json_response(await services.rollouts.get(caller, rollout_id, query))


@router.get("/{id}/tenants", response_model=RolloutTenantPage, responses=problem_responses(404))
def list_rollout_tenants(
    rollout_id: PathId, query: Annotated[RolloutTenantQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.rollouts.tenants(caller, rollout_id, query))


@router.patch("/{id}", response_model=Rollout, responses=CHANGE_PROBLEMS)
def update_rollout(
    rollout_id: PathId, body: RolloutPatch, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.rollouts.update(caller, rollout_id, body, options))


@_action("/{id}/pause")
def pause_rollout(
    rollout_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, _: Nothing | None = None
) -> Response:
    """No further tenant is changed. A change that has begun goes on."""
    return json_response(services.rollouts.pause(caller, rollout_id, options))


@_action("/{id}/resume")
def resume_rollout(
    rollout_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, body: Resumption | None = None
) -> Response:
    return json_response(services.rollouts.resume(caller, rollout_id, body or Resumption(), options))


@_action("/{id}/cancel")
def cancel_rollout(
    rollout_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, _: Nothing | None = None
) -> Response:
    """The tenants that wait are skipped. Nothing is undone, and what a drain has cordoned stays so."""
    return json_response(services.rollouts.cancel(caller, rollout_id, options))

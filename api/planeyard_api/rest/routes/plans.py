from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    Calling,
    ChangeOptions,
    CreateOptions,
    IdOrName,
    Using,
    answer,
    api_router,
    created,
)
from planeyard_api.rest.problems import documented
from planeyard_core.models.requests import PageQuery
from planeyard_core.plans.schemas import Plan, PlanCreate, PlanPage, PlanPatch

router = api_router("/plans", "Plans")


@router.post("", status_code=201, response_model=Plan, responses=documented(409))
def create_plan(body: PlanCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    plan = services.plans.create(caller, body, options)
    return created(plan, 201, f"/plans/{plan.id}", options)


@router.get("", response_model=PlanPage)
def list_plans(query: Annotated[PageQuery, Query()], caller: Calling, services: Using) -> Response:
    """A member or a viewer sees those that its project may choose, or is on."""
    return answer(services.plans.list(caller, query))


@router.get("/{id}", response_model=Plan, responses=documented(404))
def get_plan(plan: IdOrName, caller: Calling, services: Using) -> Response:
    return answer(services.plans.get(caller, plan))


@router.patch("/{id}", response_model=Plan, responses=documented(404, 412))
def update_plan(plan: IdOrName, body: PlanPatch, options: ChangeOptions, caller: Calling, services: Using) -> Response:
    """No tenant changes until it is refreshed."""
    return answer(services.plans.update(caller, plan, [body], options))


@router.delete("/{id}", response_model=Plan, responses=CHANGE_PROBLEMS)
def delete_plan(plan: IdOrName, options: ChangeOptions, caller: Calling, services: Using) -> Response:
    """Refused while it is the default, or a tenant or a project names it."""
    return answer(services.plans.delete(caller, plan, options))

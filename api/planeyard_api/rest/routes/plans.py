from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    CallerDep,
    ChangeOptions,
    CreateOptions,
    IdOrName,
    ServicesDep,
    api_router,
    created_response,
    json_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.models.requests import PageQuery
from planeyard_core.plans.schemas import Plan, PlanCreate, PlanPage, PlanPatch

router = api_router("/plans", "Plans")


@router.post("", status_code=201, response_model=Plan, responses=problem_responses(409))
def create_plan(body: PlanCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep) -> Response:
    plan = services.plans.create(caller, body, options)
    return created_response(plan, 201, f"/plans/{plan.id}", options)


@router.get("", response_model=PlanPage)
def list_plans(query: Annotated[PageQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    """A member or a viewer sees those that its project may choose, or is on."""
    return json_response(services.plans.list(caller, query))


@router.get("/{id}", response_model=Plan, responses=problem_responses(404))
def get_plan(plan: IdOrName, caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.plans.get(caller, plan))


@router.patch("/{id}", response_model=Plan, responses=problem_responses(404, 412))
def update_plan(
    plan: IdOrName, body: PlanPatch, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """No tenant changes until it is refreshed."""
    return json_response(services.plans.update(caller, plan, [body], options))


@router.delete("/{id}", response_model=Plan, responses=CHANGE_PROBLEMS)
def delete_plan(plan: IdOrName, options: ChangeOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Refused while it is the default, or a tenant or a project names it."""
    return json_response(services.plans.delete(caller, plan, options))

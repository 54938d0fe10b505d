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
    started_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.datastores.schemas import DataStore, DataStoreCreate, DataStorePage, DataStorePatch
from planeyard_core.models.requests import PageQuery
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.rollouts.schemas import DataStoreDrain, Rollout

router = api_router("/datastores", "Datastores")


@router.post("", status_code=202, response_model=DataStore, responses=problem_responses(409))
def create_data_store(
    body: DataStoreCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """Answers at once. Read it with `wait` to learn whether a worker could connect."""
    store = services.datastores.create(caller, body, options)
    return created_response(store, 202, f"/datastores/{store.id}", options)


@router.get("", response_model=DataStorePage)
def list_data_stores(query: Annotated[PageQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.datastores.list(caller, query))


@router.get("/{id}", response_model=DataStore, responses=problem_responses(404))
async def get_data_store(
    store: IdOrName, query: Annotated[WaitQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    """With `wait`, answers as soon as a worker has checked the newest spec."""
    return json_response(await services.datastores.get(caller, store, query))


@router.patch("/{id}", status_code=202, response_model=DataStore, responses=CHANGE_PROBLEMS)
def update_data_store(
    store: IdOrName, body: DataStorePatch, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """Its tenants get the new settings once a worker has connected with them."""
    return json_response(services.datastores.update(caller, store, [body], options), 202)


@router.delete("/{id}", status_code=202, response_model=DataStore, responses=CHANGE_PROBLEMS)
def delete_data_store(store: IdOrName, options: ChangeOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Refused while a tenant or a plan uses it. The data of deleted tenants stays until its time is up."""
    return json_response(services.datastores.delete(caller, store, options), 202)


@router.post("/{id}/drain", status_code=202, response_model=Rollout, responses=problem_responses(404, 409))
def drain_data_store(
    store: IdOrName,
    options: CreateOptions,
    caller: CallerDep,
    services: ServicesDep,
    body: DataStoreDrain | None = None,
) -> Response:
    """Cordons it, and starts a rollout that moves its tenants. Each pauses while it is copied."""
    return started_response(
        services.rollouts.drain_datastore(caller, store, body or DataStoreDrain(), options), options
    )

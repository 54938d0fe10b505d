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
from planeyard_core.datastores.schemas import DataStore, DataStoreCreate, DataStorePage, DataStorePatch
from planeyard_core.models.requests import PageQuery
from planeyard_core.operations.schemas import WaitQuery

router = api_router("/datastores", "Datastores")


@router.post("", status_code=202, response_model=DataStore, responses=documented(409))
def create_data_store(body: DataStoreCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    """Answers at once. Read it with `wait` to learn whether a worker could connect."""
    store = services.datastores.create(caller, body, options)
    return created(store, 202, f"/datastores/{store.id}", options)


@router.get("", response_model=DataStorePage)
def list_data_stores(query: Annotated[PageQuery, Query()], caller: Calling, services: Using) -> Response:
    return answer(services.datastores.list(caller, query))


@router.get("/{id}", response_model=DataStore, responses=documented(404))
async def get_data_store(
    store: IdOrName, query: Annotated[WaitQuery, Query()], caller: Calling, services: Using
) -> Response:
    """With `wait`, answers as soon as a worker has checked the newest spec."""
    return answer(await services.datastores.get(caller, store, query))


@router.patch("/{id}", status_code=202, response_model=DataStore, responses=CHANGE_PROBLEMS)
def update_data_store(
    store: IdOrName, body: DataStorePatch, options: ChangeOptions, caller: Calling, services: Using
) -> Response:
    """Its tenants get the new settings once a worker has connected with them."""
    return answer(services.datastores.update(caller, store, [body], options), 202)


@router.delete("/{id}", status_code=202, response_model=DataStore, responses=CHANGE_PROBLEMS)
def delete_data_store(store: IdOrName, options: ChangeOptions, caller: Calling, services: Using) -> Response:
    """Refused while a tenant or a plan uses it. The data of deleted tenants stays until its time is up."""
    return answer(services.datastores.delete(caller, store, options), 202)

from typing import Annotated

from fastapi import Path, Query, Response

from planeyard_api.rest.conventions import Calling, ChangeOptions, CreateOptions, Using, answer, api_router
from planeyard_api.rest.problems import documented
from planeyard_core.models.datastore import DataStore, DataStoreCreate, DataStorePage, DataStorePatch
from planeyard_core.models.operation import WaitQuery
from planeyard_core.models.requests import PageQuery

router = api_router("/datastores", "Datastores")

_IdOrName = Annotated[str, Path(alias="id", description="Its id or its name.")]
_CHANGE_PROBLEMS = documented(404, 409, 412)


@router.post("", status_code=202, response_model=DataStore, responses=documented(409))
def create_data_store(body: DataStoreCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    """Answers at once. Read it with `wait` to learn whether a worker could connect."""
    store = services.datastores.create(caller, body, options)
    response = _answer(store, 202)
    if not options.dry_run:
        response.headers["Location"] = f"/datastores/{store.id}"
    return response


@router.get("", response_model=DataStorePage)
def list_data_stores(query: Annotated[PageQuery, Query()], services: Using) -> Response:
    return answer(services.datastores.list(query))


@router.get("/{id}", response_model=DataStore, responses=documented(404))
async def get_data_store(store: _IdOrName, query: Annotated[WaitQuery, Query()], services: Using) -> Response:
    """With `wait`, answers as soon as a worker has checked the newest spec."""
    return _answer(await services.datastores.get(store, query), 200)


@router.patch("/{id}", status_code=202, response_model=DataStore, responses=_CHANGE_PROBLEMS)
def update_data_store(store: _IdOrName, body: DataStorePatch, options: ChangeOptions, services: Using) -> Response:
    """Its tenants get the new settings once a worker has connected with them."""
    return _answer(services.datastores.update(store, [body], options), 202)


@router.delete("/{id}", status_code=202, response_model=DataStore, responses=_CHANGE_PROBLEMS)
def delete_data_store(store: _IdOrName, options: ChangeOptions, services: Using) -> Response:
    """Refused while a tenant or a plan uses it. Nothing on its server is touched."""
    return _answer(services.datastores.delete(store, options), 202)


def _answer(store: DataStore, status: int) -> Response:
    return answer(store, status, ETag=f'"{store.etag}"')

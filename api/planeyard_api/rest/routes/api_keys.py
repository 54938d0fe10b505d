from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    CallerDep,
    CreateOptions,
    DryRunOptions,
    PathId,
    ServicesDep,
    api_router,
    created_response,
    json_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.access.schemas import ApiKey, ApiKeyCreate, ApiKeyPage, ApiKeyQuery, IssuedApiKey, Revocation

router = api_router("/api-keys", "API keys")


@router.post("", status_code=201, response_model=IssuedApiKey, responses=problem_responses(409))
def create_api_key(body: ApiKeyCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep) -> Response:
    key = services.api_keys.create(caller, body, options)
    return created_response(key, 201, f"/api-keys/{key.id}", options)


@router.get("", response_model=ApiKeyPage)
def list_api_keys(query: Annotated[ApiKeyQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    """Revoked and expired ones too."""
    return json_response(services.api_keys.list(caller, query))


@router.get("/self", response_model=ApiKey)
def get_own_api_key(caller: CallerDep, services: ServicesDep) -> Response:
    """The one that makes this request."""
    return json_response(services.api_keys.own(caller))


@router.get("/{id}", response_model=ApiKey, responses=problem_responses(404))
def get_api_key(key_id: PathId, caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.api_keys.get(caller, key_id))


@router.delete("/{id}", response_model=ApiKey, responses=problem_responses(404))
def revoke_api_key(
    key_id: PathId,
    options: DryRunOptions,
    caller: CallerDep,
    services: ServicesDep,
    cascade: Annotated[
        bool, Query(description="Also revoke the credentials, join tokens and keys that it has issued.")
    ] = False,
) -> Response:
    """At once. What it has issued keeps working, unless `cascade` is given."""
    return json_response(services.api_keys.revoke(caller, key_id, Revocation(cascade=cascade), options))

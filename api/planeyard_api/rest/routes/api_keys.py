from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    Calling,
    CreateOptions,
    DryRunOptions,
    PathId,
    Using,
    answer,
    api_router,
    created,
)
from planeyard_api.rest.problems import documented
from planeyard_core.access.schemas import ApiKey, ApiKeyCreate, ApiKeyPage, ApiKeyQuery, IssuedApiKey

router = api_router("/api-keys", "API keys")


@router.post("", status_code=201, response_model=IssuedApiKey, responses=documented(409))
def create_api_key(body: ApiKeyCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    key = services.api_keys.create(caller, body, options)
    return created(key, 201, f"/api-keys/{key.id}", options)


@router.get("", response_model=ApiKeyPage)
def list_api_keys(query: Annotated[ApiKeyQuery, Query()], caller: Calling, services: Using) -> Response:
    """Revoked and expired ones too."""
    return answer(services.api_keys.list(caller, query))


@router.get("/self", response_model=ApiKey)
def get_own_api_key(caller: Calling, services: Using) -> Response:
    """The one that makes this request."""
    return answer(services.api_keys.own(caller))


@router.get("/{id}", response_model=ApiKey, responses=documented(404))
def get_api_key(key_id: PathId, caller: Calling, services: Using) -> Response:
    return answer(services.api_keys.get(caller, key_id))


@router.delete("/{id}", response_model=ApiKey, responses=documented(404))
def revoke_api_key(key_id: PathId, options: DryRunOptions, caller: Calling, services: Using) -> Response:
    """At once. Kubeconfigs and join tokens that it has made keep working."""
    return answer(services.api_keys.revoke(caller, key_id, options))

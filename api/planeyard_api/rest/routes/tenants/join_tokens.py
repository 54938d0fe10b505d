from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response

from planeyard_api.rest.conventions import (
    CallerDep,
    CreateOptions,
    DryRunOptions,
    PathId,
    ServicesDep,
    api_router,
    json_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.credentials.schemas import IssuedJoinToken, JoinToken, JoinTokenCreate, JoinTokenPage
from planeyard_core.models.requests import PageQuery

router = api_router("/tenants/{id}/join-tokens", "Join tokens")


@router.post("", status_code=201, response_model=IssuedJoinToken, responses=problem_responses(404, 409))
async def create_join_token(
    tenant_id: PathId,
    options: CreateOptions,
    caller: CallerDep,
    services: ServicesDep,
    body: JoinTokenCreate | None = None,
) -> Response:
    """Answers once the command works, or with 503 after 10 seconds."""
    return json_response(await services.join_tokens.create(caller, tenant_id, body or JoinTokenCreate(), options), 201)


@router.get("", response_model=JoinTokenPage, responses=problem_responses(404))
def list_join_tokens(
    tenant_id: PathId, query: Annotated[PageQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.join_tokens.list(caller, tenant_id, query))


@router.delete("/{joinTokenId}", status_code=202, response_model=JoinToken, responses=problem_responses(404))
async def revoke_join_token(
    tenant_id: PathId,
    join_token_id: Annotated[UUID, Path(alias="joinTokenId")],
    options: DryRunOptions,
    caller: CallerDep,
    services: ServicesDep,
) -> Response:
    """Waits up to 5 seconds. The state is `revoked` if no node can join with the token by then."""
    return json_response(await services.join_tokens.revoke(caller, tenant_id, join_token_id, options), 202)

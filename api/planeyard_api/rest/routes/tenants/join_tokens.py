from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response

from planeyard_api.rest.conventions import Calling, CreateOptions, DryRunOptions, PathId, Using, answer, api_router
from planeyard_api.rest.problems import documented
from planeyard_core.credentials.schemas import IssuedJoinToken, JoinToken, JoinTokenCreate, JoinTokenPage
from planeyard_core.models.requests import PageQuery

router = api_router("/tenants/{id}/join-tokens", "Join tokens")


@router.post("", status_code=201, response_model=IssuedJoinToken, responses=documented(404, 409))
async def create_join_token(
    tenant_id: PathId,
    options: CreateOptions,
    caller: Calling,
    services: Using,
    body: JoinTokenCreate | None = None,
) -> Response:
    """Answers once the command works, or with 503 after 10 seconds."""
    return answer(await services.join_tokens.create(caller, tenant_id, body or JoinTokenCreate(), options), 201)


@router.get("", response_model=JoinTokenPage, responses=documented(404))
def list_join_tokens(
    tenant_id: PathId, query: Annotated[PageQuery, Query()], caller: Calling, services: Using
) -> Response:
    return answer(services.join_tokens.list(caller, tenant_id, query))


@router.delete("/{joinTokenId}", status_code=202, response_model=JoinToken, responses=documented(404))
async def revoke_join_token(
    tenant_id: PathId,
    join_token_id: Annotated[UUID, Path(alias="joinTokenId")],
    options: DryRunOptions,
    caller: Calling,
    services: Using,
) -> Response:
    """Waits up to 5 seconds. The state is `revoked` if no node can join with the token by then."""
    return answer(await services.join_tokens.revoke(caller, tenant_id, join_token_id, options), 202)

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
from planeyard_core.credentials.schemas import Credential, CredentialCreate, CredentialPage, IssuedCredential
from planeyard_core.models.requests import PageQuery

router = api_router("/tenants/{id}/credentials", "Credentials")


@router.post("", status_code=201, response_model=IssuedCredential, responses=problem_responses(404, 409))
async def create_credential(
    tenant_id: PathId,
    options: CreateOptions,
    caller: CallerDep,
    services: ServicesDep,
    body: CredentialCreate | None = None,
) -> Response:
    """Answers once the kubeconfig works, or with 503 after 10 seconds."""
    return json_response(await services.credentials.create(caller, tenant_id, body or CredentialCreate(), options), 201)


@router.get("", response_model=CredentialPage, responses=problem_responses(404))
def list_credentials(
    tenant_id: PathId, query: Annotated[PageQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.credentials.list(caller, tenant_id, query))


@router.delete("/{credentialId}", status_code=202, response_model=Credential, responses=problem_responses(404))
async def revoke_credential(
    tenant_id: PathId,
    credential_id: Annotated[UUID, Path(alias="credentialId")],
    options: DryRunOptions,
    caller: CallerDep,
    services: ServicesDep,
) -> Response:
    """Waits up to 5 seconds. The state is `revoked` if the tenant refuses the credential by then."""
    return json_response(await services.credentials.revoke(caller, tenant_id, credential_id, options), 202)

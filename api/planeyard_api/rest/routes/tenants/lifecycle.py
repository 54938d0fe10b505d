from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    CallerDep,
    ChangeOptions,
    CreateOptions,
    PathId,
    ServicesDep,
    api_router,
    created_response,
    json_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.errors import InvalidError
from planeyard_core.tenants.schemas import (
    DeleteOptions,
    Scale,
    Tenant,
    TenantCreate,
    TenantFilters,
    TenantPage,
    TenantPatch,
    TenantQuery,
    Undelete,
)

router = api_router("/tenants", "Tenants")

_Force = Annotated[bool, Query(description=DeleteOptions.model_fields["force"].description)]


class _ListParameters(TenantFilters):
    labels: list[str] = Field([], description="`key=value`, repeated or comma-separated. A tenant must have all.")

    def query(self) -> TenantQuery:
        labels: dict[str, str] = {}
        for term in (term for terms in self.labels for term in terms.split(",")):
            key, equals, value = term.partition("=")
            if not equals or labels.setdefault(key, value) != value:
                raise InvalidError.at("labels", "must be key=value pairs, each key once")
        return TenantQuery.parse(self.document() | {"labels": labels})


@router.post("", status_code=202, response_model=Tenant, responses=problem_responses(404, 409))
def create_tenant(body: TenantCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Answers at once. Follow `operation.id` to learn when the control plane is ready."""
    tenant = services.tenants.create(caller, body, options)
    return created_response(tenant, 202, f"/tenants/{tenant.id}", options)


@router.get("", response_model=TenantPage)
def list_tenants(parameters: Annotated[_ListParameters, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.tenants.list(caller, parameters.query()))


@router.get("/{id}", response_model=Tenant, responses=problem_responses(404))
async def get_tenant(tenant_id: PathId, caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(await services.tenants.get(caller, tenant_id))


@router.patch("/{id}", status_code=202, response_model=Tenant, responses=CHANGE_PROBLEMS)
def update_tenant(
    tenant_id: PathId, body: TenantPatch, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """Starts an operation if the effective spec changes."""
    return json_response(services.tenants.update(caller, tenant_id, [body], options), 202)


@router.delete("/{id}", status_code=202, response_model=Tenant, responses=CHANGE_PROBLEMS)
def delete_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, force: _Force = False
) -> Response:
    """Stops the pods, and frees its name, quota and ports. Its data and keys are kept for a time, 7 days by default."""
    return json_response(services.deletions.delete(caller, tenant_id, DeleteOptions(force=force), options), 202)


@router.post("/{id}/undelete", status_code=202, response_model=Tenant, responses=CHANGE_PROBLEMS)
def undelete_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, body: Undelete | None = None
) -> Response:
    """Brings a deleted tenant back with its id, CA, data and credentials."""
    return json_response(services.deletions.undelete(caller, tenant_id, body or Undelete(), options), 202)


@router.post("/{id}/purge", status_code=202, response_model=Tenant, responses=CHANGE_PROBLEMS)
def purge_tenant(
    tenant_id: PathId,
    options: ChangeOptions,
    caller: CallerDep,
    services: ServicesDep,
    body: DeleteOptions | None = None,
) -> Response:
    """Erases a deleted tenant's data, its keys and its namespace now. Its backups stay."""
    return json_response(services.deletions.purge(caller, tenant_id, body or DeleteOptions(), options), 202)


@router.get("/{id}/scale", response_model=Scale, responses=problem_responses(404))
async def get_tenant_scale(tenant_id: PathId, caller: CallerDep, services: ServicesDep) -> Response:
    tenant = await services.tenants.get(caller, tenant_id)
    scale = Scale(replicas=tenant.effective_spec.control_plane.deployment.replicas)
    return json_response(scale, ETag=f'"{tenant.etag}"')


@router.put("/{id}/scale", status_code=202, response_model=Tenant, responses=CHANGE_PROBLEMS)
def scale_tenant(
    tenant_id: PathId, body: Scale, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.tenants.scale(caller, tenant_id, body, options), 202)

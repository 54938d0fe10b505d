from functools import partial

from fastapi import Response

from planeyard_api.rest.conventions import CallerDep, ChangeOptions, PathId, ServicesDep, api_router, json_response
from planeyard_api.rest.problems import problem_responses
from planeyard_core.backups.schemas import Restore
from planeyard_core.models.requests import Nothing
from planeyard_core.rotations.schemas import Rotation
from planeyard_core.tenants.schemas import Relocation, Suspension, Tenant, Transfer

router = api_router("/tenants/{id}", "Tenants")

_action = partial(router.post, status_code=202, response_model=Tenant, responses=problem_responses(404, 409, 412))


@_action("/sleep")
def sleep_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, _: Nothing | None = None
) -> Response:
    """Stops the pods. The data, the address and the count of replicas stay."""
    return json_response(services.maintenance.sleep(caller, tenant_id, options), 202)


@_action("/wake")
def wake_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, _: Nothing | None = None
) -> Response:
    return json_response(services.maintenance.wake(caller, tenant_id, options), 202)


@_action("/suspend")
def suspend_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, body: Suspension | None = None
) -> Response:
    """Stops the pods until the provider resumes the tenant. Neither waking nor scaling starts them."""
    return json_response(services.maintenance.suspend(caller, tenant_id, body or Suspension(), options), 202)


@_action("/resume")
def resume_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, _: Nothing | None = None
) -> Response:
    return json_response(services.maintenance.resume(caller, tenant_id, options), 202)


@_action("/refresh")
def refresh_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, _: Nothing | None = None
) -> Response:
    """Adopts today's plan, defaults and images. A dry run shows the effective spec that would result."""
    return json_response(services.maintenance.refresh(caller, tenant_id, options), 202)


@_action("/rotate")
def rotate_tenant(
    tenant_id: PathId, options: ChangeOptions, caller: CallerDep, services: ServicesDep, body: Rotation | None = None
) -> Response:
    """Renews the control plane's certificates, or makes one phase of replacing its CA or its service-account key."""
    return json_response(services.maintenance.rotate(caller, tenant_id, body or Rotation(), options), 202)


@_action("/restore")
def restore_tenant(
    tenant_id: PathId, body: Restore, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """Replaces the tenant's objects with those of one of its own backups. Its spec stays."""
    return json_response(services.maintenance.restore(caller, tenant_id, body, options), 202)


@_action("/relocate")
def relocate_tenant(
    tenant_id: PathId, body: Relocation, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """Takes it to another management cluster. Both serve until its endpoint leads to the new one."""
    return json_response(services.maintenance.relocate(caller, tenant_id, body, options), 202)


@_action("/transfer")
def transfer_tenant(
    tenant_id: PathId, body: Transfer, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """Gives it to a project with no restart, and revokes its credentials. A kubectl tenant becomes the API's."""
    return json_response(services.maintenance.transfer(caller, tenant_id, body, options), 202)

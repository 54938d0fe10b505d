from functools import partial

from fastapi import Response

from planeyard_api.rest.conventions import ChangeOptions, PathId, Using, answer, api_router
from planeyard_api.rest.problems import documented
from planeyard_core.models.backup import Restore
from planeyard_core.models.requests import Nothing
from planeyard_core.models.tenant import Rotation, Suspension, Tenant

router = api_router("/tenants/{id}", "Tenants")

_action = partial(router.post, status_code=202, response_model=Tenant, responses=documented(404, 409, 412))


@_action("/sleep")
def sleep_tenant(tenant_id: PathId, options: ChangeOptions, services: Using, _: Nothing | None = None) -> Response:
    """Stops the pods. The data, the address and the count of replicas stay."""
    return _answer(services.upkeep.sleep(tenant_id, options))


@_action("/wake")
def wake_tenant(tenant_id: PathId, options: ChangeOptions, services: Using, _: Nothing | None = None) -> Response:
    return _answer(services.upkeep.wake(tenant_id, options))


@_action("/suspend")
def suspend_tenant(
    tenant_id: PathId, options: ChangeOptions, services: Using, body: Suspension | None = None
) -> Response:
    """Stops the pods until the provider resumes the tenant. Neither waking nor scaling starts them."""
    return _answer(services.upkeep.suspend(tenant_id, body or Suspension(), options))


@_action("/resume")
def resume_tenant(tenant_id: PathId, options: ChangeOptions, services: Using, _: Nothing | None = None) -> Response:
    return _answer(services.upkeep.resume(tenant_id, options))


@_action("/refresh")
def refresh_tenant(tenant_id: PathId, options: ChangeOptions, services: Using, _: Nothing | None = None) -> Response:
    """Adopts today's plan, defaults and images. A dry run shows the effective spec that would result."""
    return _answer(services.upkeep.refresh(tenant_id, options))


@_action("/rotate")
def rotate_tenant(tenant_id: PathId, options: ChangeOptions, services: Using, _: Rotation | None = None) -> Response:
    """Issues the control plane's certificates again, from the same CAs."""
    return _answer(services.upkeep.rotate(tenant_id, options))


@_action("/restore")
def restore_tenant(tenant_id: PathId, body: Restore, options: ChangeOptions, services: Using) -> Response:
    """Replaces the tenant's objects with those of one of its own backups. Its spec stays."""
    return _answer(services.upkeep.restore(tenant_id, body, options))


def _answer(tenant: Tenant) -> Response:
    return answer(tenant, 202, ETag=f'"{tenant.etag}"')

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
from planeyard_core.backups.schemas import Backup, BackupCreate, BackupPage, BackupQuery, Recover
from planeyard_core.models.requests import PageQuery
from planeyard_core.tenants.schemas import Tenant

router = api_router("", "Backups")


@router.post("/tenants/{id}/backups", status_code=202, response_model=Backup, responses=problem_responses(404, 409))
def create_backup(
    tenant_id: PathId,
    options: CreateOptions,
    caller: CallerDep,
    services: ServicesDep,
    body: BackupCreate | None = None,
) -> Response:
    """Answers at once. Follow `operation.id` to learn when the backup is ready."""
    backup = services.backups.create(caller, tenant_id, body or BackupCreate(), options)
    return created_response(backup, 202, f"/backups/{backup.id}", options)


@router.get("/tenants/{id}/backups", response_model=BackupPage, responses=problem_responses(404))
def list_tenant_backups(
    tenant_id: PathId, query: Annotated[PageQuery, Query()], caller: CallerDep, services: ServicesDep
) -> Response:
    return json_response(services.backups.list_of_tenant(caller, tenant_id, query))


@router.get("/backups", response_model=BackupPage)
def list_backups(query: Annotated[BackupQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    """Those of deleted tenants too."""
    return json_response(services.backups.list(caller, query))


@router.get("/backups/{id}", response_model=Backup, responses=problem_responses(404))
def get_backup(backup_id: PathId, caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.backups.get(caller, backup_id))


@router.delete("/backups/{id}", status_code=202, response_model=Backup, responses=problem_responses(404, 409))
def delete_backup(backup_id: PathId, options: DryRunOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """404 follows once a worker has removed the file."""
    return json_response(services.backups.delete(caller, backup_id, options), 202)


@router.post("/backups/{id}/recover", status_code=202, response_model=Tenant, responses=problem_responses(404, 409))
def recover_backup(
    backup_id: PathId, options: DryRunOptions, caller: CallerDep, services: ServicesDep, body: Recover | None = None
) -> Response:
    """Brings its tenant back with its own id, CA and spec, if that has been erased or is known only from backups."""
    return json_response(services.backups.recover(caller, backup_id, body or Recover(), options), 202)

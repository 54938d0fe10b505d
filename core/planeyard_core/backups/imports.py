"""Gives rows to the backups that were found in files, after the database that knew them has been lost."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Session

from planeyard_core.backups.repository import new_backup
from planeyard_core.backups.schemas import BackupState, Original, Ownership
from planeyard_core.backups.tables import ORIGINAL, BackupRow
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.operations.schemas import OperationState
from planeyard_core.platform.database import advisory_lock
from planeyard_core.platform.named import existing_or_new
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.pools.members import forget_member
from planeyard_core.projects.repository import save_project
from planeyard_core.projects.schemas import ProjectSettings
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.tenants.creation import new_erased_row, providers_project
from planeyard_core.tenants.tables import TenantRow


@dataclass(frozen=True)
class FoundBackup:
    id: UUID
    tenant_id: UUID
    tenant_name: str
    original: Original
    backup_url: str
    path: str
    version: str
    taken_at: datetime
    objects: int
    size_bytes: int
    sha256: str
    master_key_id: str


def import_backup(session: Session, vault: Vault, found: FoundBackup, newest: FoundBackup) -> None:
    """Adds a row for the backup. It counts as one made on request, so only a caller ever removes its file.

    `newest` is the newest backup of the same tenant, which is the best source for the tenant's name and owner.
    """
    advisory_lock(session, "imports")
    if session.get(BackupRow, found.id):
        return
    lock_control_plane(session, found.tenant_id)
    tenant = session.get(TenantRow, found.tenant_id) or _add_tenant(session, newest)
    row = new_backup(tenant, found.backup_url, found.id)
    for name in ("path", "version", "taken_at", "objects", "size_bytes", "sha256", "master_key_id"):
        setattr(row, name, getattr(found, name))
    row.state, row.sealed_original = BackupState.READY, vault.seal(ORIGINAL, row.id, found.original)
    operation = row.operation
    operation.state, operation.stage, operation.finished_at = OperationState.SUCCEEDED, "Done", row.created_at
    session.add_all([row, WorkRow(subject_id=row.id, kind=WorkKind.BACKUP)])
    record_about(session, tenant, EventType.BACKUP_CREATED, {"scheduled": False, "imported": True}, row.id)


def _add_tenant(session: Session, found: FoundBackup) -> TenantRow:
    """Adds the tenant as erased, and with no work row.

    It may well still run, and a pass would then remove all of it.
    """
    forget_member(session, found.tenant_id)
    row = new_erased_row(session, found.tenant_id, found.tenant_name, project_for(session, found.original.ownership))
    row.created_at = found.taken_at
    session.add(row)
    session.flush()
    return row


def project_for(session: Session, owner: Ownership | None) -> ProjectRow:
    """Chooses the backup's project. Any key of that project can read the backup, so a matching name is not enough."""
    if owner is None:
        return providers_project(session)
    if known := session.get(ProjectRow, owner.project_id):
        return known
    project = existing_or_new(session, ProjectRow, owner.project)
    if project.revision:
        is_same = owner.project_external_id and project.external_id == owner.project_external_id
        return project if is_same else providers_project(session)
    project.id = owner.project_id
    save_project(session, project, ProjectSettings.parse({"externalId": owner.project_external_id}))
    return project

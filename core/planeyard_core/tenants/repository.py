"""Finds and locks a tenant's row on behalf of a caller."""

from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, literal_column, select
from sqlalchemy.orm import Session, aliased

from planeyard_core.backups.schemas import BackupSchedule
from planeyard_core.control_planes.effective import quota_level_of, spec_of
from planeyard_core.control_planes.quota import QuotaLevel
from planeyard_core.control_planes.repository import IS_KEPT
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import NotFoundError, UnavailableError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.requests import WriteOptions, etag_of
from planeyard_core.platform.caller import in_scope
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow

_SUCCESSOR = aliased(ControlPlaneRow)
_HAS_SUCCESSOR = exists().where(
    _SUCCESSOR.cluster_id == ControlPlaneRow.cluster_id,
    _SUCCESSOR.namespace == ControlPlaneRow.namespace,
    _SUCCESSOR.resource_name == ControlPlaneRow.resource_name,
    _SUCCESSOR.deleted_at.is_(None),
)
_IS_APPLIED = TenantRow.managed_by == literal_column(f"'{ManagedBy.KUBERNETES}'")
# A deleted resource leaves nothing on the cluster, so the API shows its tenant until another has its name.
IS_LISTED = TenantRow.deleted_at.is_(None) | (IS_KEPT & _IS_APPLIED & ~_HAS_SUCCESSOR)


def visible_tenants(session: Session) -> Select[TenantRow]:
    """Starts every query on a caller's behalf. It is joined with the control planes, so it can filter on those."""
    return _in_scope(session).where(TenantRow.deleted_at.is_(None))


def _in_scope(session: Session) -> Select[TenantRow]:
    return select(TenantRow).join(TenantRow.control_plane).where(in_scope(session, TenantRow.project_id))


def find_tenant(session: Session, tenant_id: UUID) -> TenantRow:
    if (row := session.scalar(visible_tenants(session).where(TenantRow.id == tenant_id))) is None:
        raise no_such_tenant(tenant_id)
    return row


def lock_for_change(session: Session, tenant_id: UUID, options: WriteOptions | None = None) -> TenantRow:
    return _lock_if(session, tenant_id, TenantRow.deleted_at.is_(None), options or WriteOptions())


def lock_listed(session: Session, tenant_id: UUID, options: WriteOptions) -> TenantRow:
    return _lock_if(session, tenant_id, IS_LISTED, options)


def lock_deleted(session: Session, tenant_id: UUID, options: WriteOptions) -> TenantRow:
    """Locks a tenant whose deletion has been accepted, and whose data is not yet gone."""
    row = _lock_if(session, tenant_id, ControlPlaneRow.erased_at.is_(None), options)
    if row.control_plane.phase != Phase.DELETING:
        raise WrongStateError("TenantNotDeleted", f"The tenant '{row.name}' has not been deleted.")
    return row


def _lock_if(session: Session, tenant_id: UUID, state: ColumnElement[bool], options: WriteOptions) -> TenantRow:
    rows = _in_scope(session).where(TenantRow.id == tenant_id)
    # The lock is taken whatever the state is, or a tenant that is undeleted just then would be read without it.
    session.execute(rows.with_only_columns(TenantRow.id).with_for_update(of=ControlPlaneRow, key_share=True))
    if (row := session.scalar(rows.where(state))) is None:
        raise no_such_tenant(tenant_id)
    options.require_etag(etag_of(row.id, row.revision), "tenant")
    return row


def no_such_tenant(tenant_id: UUID) -> NotFoundError:
    return NotFoundError("TenantNotFound", f"There is no tenant with id {tenant_id}.")


def require_living(row: TenantRow) -> None:
    if row.control_plane.phase == Phase.DELETING:
        raise WrongStateError("TenantDeleting", f"The tenant '{row.name}' is being deleted and cannot be changed.")


def require_admitted(row: TenantRow) -> None:
    if row.control_plane.admitted_at is None:
        raise WrongStateError("TenantNeverReady", "The tenant's resource has never had a valid spec.")


def require_unprotected(row: TenantRow) -> None:
    if row.deletion_protection:
        message = "The tenant is protected. Set deletionProtection to false, then delete it."
        raise WrongStateError("DeletionProtected", message)


def schedule_of(row: TenantRow) -> BackupSchedule | None:
    return full_schedule(row.control_plane.plan_backup_schedule if row.backup_schedule is None else row.backup_schedule)


def full_schedule(given: Document | None) -> BackupSchedule | None:
    """Returns the schedule with every default spelled out."""
    return None if given is None else BackupSchedule.parse(BackupSchedule.parse(given).model_dump())


def require_running(tenant: TenantRow) -> None:
    plane = tenant.control_plane
    if plane.phase == Phase.DELETING:
        raise WrongStateError("TenantDeleting", "The tenant is being deleted.")
    if tenant.suspension is not None:
        raise WrongStateError("TenantSuspended", "The tenant is suspended.")
    if quota_level_of(plane) == QuotaLevel.STOPPED:
        raise WrongStateError("TenantSuspended", "The tenant is stopped, since it is far over its storage quota.")
    if tenant.asleep or spec_of(plane).control_plane.deployment.replicas == 0:
        raise WrongStateError("TenantAsleep", "The tenant is asleep. Wake it first.")
    if plane.endpoint is None:
        raise UnavailableError("TenantUnavailable", "The tenant has no address yet. Wait for its operation.")

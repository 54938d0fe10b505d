"""Starts, finds and discards the rows of backups. Whoever writes one holds the lock of the tenant's control plane."""

from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Select, and_, func, select
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Session, object_session

from planeyard_core.backups.schemas import Backup, BackupSchedule, BackupState, Original
from planeyard_core.backups.tables import ORIGINAL, BackupRow
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.control_planes.schemas import Inheritance
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.drivers import COPYING_DRIVERS
from planeyard_core.datastores.overriding import names_store, overrides_in, uses_store
from planeyard_core.datastores.repository import public_spec
from planeyard_core.datastores.rules import why_not_copyable
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import InvalidError, NotFoundError, WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.models.member_messages import member_refusal
from planeyard_core.operations.repository import end_operation, operation_view, record_start
from planeyard_core.operations.schemas import OperationKind, OperationState
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform import work
from planeyard_core.platform.caller import in_scope, member_of
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.repository import schedule_of
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import running_workflow
from planeyard_core.workflows.tables import InactiveStorageRow, TransferRow

_GRACE_SECONDS = 3600
_TRANSFERS_UNDER_WAY = select(TransferRow.id).join(ControlPlaneRow, ControlPlaneRow.workflow_id == TransferRow.id)
IS_REQUESTED = ~BackupRow.scheduled & BackupRow.inactive_storage_id.is_(None)
NO_BACKUP_URL = "needs a place for backups; give the catalog a backupUrl, and seed it"


def visible_backups(session: Session) -> Select[BackupRow]:
    return select(BackupRow).where(
        BackupRow.deleted_at.is_(None), BackupRow.tenant.has(in_scope(session, TenantRow.project_id))
    )


def lock_backup(session: Session, backup_id: UUID) -> None:
    if tenant_id := session.scalar(select(BackupRow.tenant_id).filter_by(id=backup_id)):
        lock_control_plane(session, tenant_id)


def get_backup(session: Session, backup_id: UUID) -> BackupRow:
    return session.get_one(BackupRow, backup_id)


def all_backup_ids(session: Session) -> set[UUID]:
    return set(session.scalars(select(BackupRow.id)))


def backup_of_inactive(session: Session, tenant_id: UUID, storage_id: UUID) -> BackupRow | None:
    return session.scalar(select(BackupRow).filter_by(tenant_id=tenant_id, inactive_storage_id=storage_id))


def find_backup(session: Session, backup_id: UUID) -> BackupRow:
    row = session.scalar(visible_backups(session).filter_by(id=backup_id))
    if row is None:
        raise NotFoundError("BackupNotFound", f"There is no backup with id {backup_id}.")
    return row


def usable_backup(
    session: Session, vault: Vault, backup_id: UUID, project: str, field: str, *, of_tenant: UUID | None = None
) -> tuple[BackupRow, Original]:
    """Locks a ready backup of that project, so that it is not deleted meanwhile. Another project's is not found."""
    of_project = BackupRow.tenant.has(TenantRow.project.has(name=project))
    its = visible_backups(session).filter_by(id=backup_id).where(of_project)
    tenant_id = session.scalar(its.with_only_columns(BackupRow.tenant_id))
    if tenant_id is None:
        raise NotFoundError.about(field, "BackupNotFound", f"the project '{project}' has no backup with this id")
    # This is refused before locking, since taking another tenant's lock under the caller's could deadlock.
    if of_tenant not in (None, tenant_id):
        raise InvalidError.at(field, "is of another tenant; make a new tenant with it as fromBackup")
    lock_control_plane(session, tenant_id)
    row = get_backup(session, backup_id)
    if row.state != BackupState.READY:
        raise WrongStateError.about(field, "BackupNotReady", f"the backup's state is {row.state}, not ready")
    assert row.sealed_original
    vault.require_key(str(row.master_key_id))
    return row, vault.open(ORIGINAL, row.id, row.sealed_original)


def has_pending_backup(session: Session, tenant_id: UUID, *which: ColumnElement[bool]) -> bool:
    pending = select(BackupRow.id).filter_by(tenant_id=tenant_id, state=BackupState.PENDING)
    return bool(session.scalar(pending.where(*which).limit(1)))


def is_backup_overdue() -> ColumnElement[bool]:
    """Filters tenants that are joined with their control planes.

    It looks only at the backups that are ready, so it is true whatever has kept the next one from being made.
    """
    schedule = func.coalesce(TenantRow.backup_schedule, ControlPlaneRow.plan_backup_schedule, type_=JSONB)
    seconds = func.coalesce(schedule["intervalSeconds"].as_integer(), BackupSchedule().interval_seconds)
    newest = select(func.max(BackupRow.taken_at)).filter_by(tenant_id=TenantRow.id, state=BackupState.READY)
    age = func.extract("epoch", func.now() - func.coalesce(newest.scalar_subquery(), ControlPlaneRow.first_ready_at))
    can_copy = ControlPlaneRow.datastore.has(DataStoreRow.spec["driver"].as_string().in_(COPYING_DRIVERS))
    return and_(schedule.is_not(None), seconds > 0, age > seconds + _GRACE_SECONDS, can_copy)


def require_backups_possible(tenant: TenantRow) -> None:
    if tenant.control_plane.cluster.backup_url is None:
        raise WrongStateError("BackupsNotSetUp", f"A backup {NO_BACKUP_URL}.")
    if cause := why_not_copyable(spec_of(tenant.control_plane), public_spec(tenant.control_plane.datastore).driver):
        raise WrongStateError("NotCopyable", f"The tenant {cause}.")


def check_schedule(row: TenantRow) -> None:
    if row.backup_schedule is not None and row.backup_schedule.get("intervalSeconds") != 0:
        try:
            require_backups_possible(row)
        except WrongStateError as error:
            session = object_session(row)
            told = member_refusal(error) if session and member_of(session) else error
            raise InvalidError.at("backupSchedule", f"cannot be kept. {told.message}") from None


def require_backup_can_start(session: Session, tenant: TenantRow) -> None:
    require_backups_possible(tenant)
    if tenant.control_plane.first_ready_at is None or tenant.control_plane.inheritance == Inheritance.AWAITED:
        raise WrongStateError("TenantNeverReady", "The tenant has never been Ready, so it has nothing to back up.")
    # Only requested backups count. A caller cannot foresee the others, so they must not make its request fail.
    if has_pending_backup(session, tenant.id, IS_REQUESTED):
        raise WrongStateError("OperationInProgress", "A backup of the tenant is under way. Wait for its operation.")
    # A backup taken during a restore could hold the data from before it, or from after it.
    if (workflow := running_workflow(session, tenant.control_plane)) and workflow.kind.replaces_data:
        raise WrongStateError("OperationInProgress", "A restore of the tenant is under way. Wait for its operation.")


def start_backup(session: Session, tenant: TenantRow, *, scheduled: bool, ttl_seconds: int | None = None) -> BackupRow:
    require_backup_can_start(session, tenant)
    row = new_backup(tenant, str(tenant.control_plane.cluster.backup_url))
    row.scheduled, row.expires_at = scheduled, row.created_at + timedelta(seconds=ttl_seconds) if ttl_seconds else None
    launch_backup(session, row)
    return row


def new_backup(tenant: TenantRow, backup_url: str, backup_id: UUID | None = None) -> BackupRow:
    now, pending = utc_now(), OperationState.PENDING
    return BackupRow(
        id=backup_id or uuid4(),
        tenant=tenant,
        plan_id=tenant.plan.id,
        operation=OperationRow(
            id=uuid4(), tenant_id=tenant.id, kind=OperationKind.BACKUP, state=pending, stage="Queued", created_at=now
        ),
        state=BackupState.PENDING,
        scheduled=False,
        created_at=now,
        location_url=backup_url.rstrip("/"),
    )


def launch_backup(session: Session, row: BackupRow) -> None:
    session.add_all([row, WorkRow(subject_id=row.id, kind=WorkKind.BACKUP)])
    record_about(session, row.tenant, EventType.BACKUP_CREATED, {"scheduled": row.scheduled}, row.id)
    record_start(session, row.tenant, row.operation)
    work.mark_due(session, [row.id])


def is_being_restored(session: Session, row: BackupRow) -> bool:
    return bool(session.scalar(_TRANSFERS_UNDER_WAY.where(TransferRow.backup_id == row.id).limit(1)))


def is_being_copied(session: Session, store_id: UUID) -> bool:
    """Returns whether a copy may have a snapshot of the store open, which a compaction would end."""
    backups = select(BackupRow.id).where(BackupRow.tenant_id == ControlPlaneRow.id, uses_store(store_id))
    copies = backups.where(BackupRow.state == BackupState.PENDING).union_all(
        _TRANSFERS_UNDER_WAY.where(
            (TransferRow.source_id == store_id)
            | (TransferRow.target_id == store_id)
            | overrides_in(store_id)
            | names_store(TransferRow.overrides, store_id)
        )
    )
    rehearsals = select(ControlPlaneRow.id).filter_by(datastore_id=store_id, is_rehearsal=True, deleted_at=None)
    return bool(session.scalar(copies.limit(1)) or session.scalar(rehearsals.filter_by(storage_ready_at=None).limit(1)))


def discard_backup(session: Session, row: BackupRow) -> None:
    """Marks the backup for deletion. A worker removes the file, and the row is shown until then."""
    if row.state == BackupState.PENDING:
        end_operation(session, row.tenant, row.operation, OperationState.SUPERSEDED)
    if row.state != BackupState.DELETING:
        record_about(session, row.tenant, EventType.BACKUP_DELETED, {"scheduled": row.scheduled}, row.id)
    row.state = BackupState.DELETING
    work.mark_due(session, [row.id, *restores_awaiting(session, row)])


def restores_awaiting(session: Session, row: BackupRow) -> list[UUID]:
    """Returns the restore that waits for this backup, if any. It erases the replaced storage only after the backup."""
    return (
        list(session.scalars(select(InactiveStorageRow.transfer_id).filter_by(id=row.inactive_storage_id)))
        if row.inactive_storage_id
        else []
    )


def backup_view(session: Session, row: BackupRow, *, dry_run: bool = False) -> Backup:
    same = ("id", "state", "scheduled", "version", "objects", "size_bytes", "sha256", "master_key_id")
    is_member = member_of(session) is not None
    return Backup(
        **{name: getattr(row, name) for name in (*same, "created_at", "taken_at", "expires_at")},
        before_restore=row.inactive_storage_id is not None,
        tenant_id=row.tenant.id,
        tenant_name=row.tenant.name,
        project=row.tenant.project.name,
        url=f"{row.location_url}/{row.path}" if row.path and not is_member else None,
        operation=None if dry_run else operation_view(row.operation, for_member=is_member),
    )


def prune_scheduled_backups(session: Session, newest: BackupRow) -> None:
    """Discards the scheduled backups that the schedule no longer keeps. A failure never pushes out a good one."""
    schedule = schedule_of(newest.tenant)
    earlier = select(BackupRow).filter_by(tenant_id=newest.tenant_id, scheduled=True, deleted_at=None)
    rows = session.scalars(earlier.where(BackupRow.id != newest.id).order_by(BackupRow.position.desc())).all()
    surplus = [row for row in rows if row.state == BackupState.FAILED]
    if schedule and newest.state == BackupState.READY:
        surplus += [row for row in rows if row.state == BackupState.READY][schedule.keep - 1 :]
    for row in surplus:
        if not is_being_restored(session, row):
            discard_backup(session, row)

"""The rows of a move, a restore or a clone. Everything here needs the tenant's lock.

The tenant's passes take the stages that wait for pods, and the transfer's own job those that touch data.
"""

from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.placement import take_place
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.datastores.repository import public_spec
from planeyard_core.datastores.rules import why_not_copyable
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import merge
from planeyard_core.operations.repository import add_warnings, newest_operation
from planeyard_core.platform import work
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.schemas import Stage, TransferOptions
from planeyard_core.workflows.tables import SpareStorageRow, TransferRow


def lock_transfer(session: Session, transfer_id: UUID) -> None:
    lock_control_plane(session, session.scalars(select(TransferRow.tenant_id).filter_by(id=transfer_id)).one())


def transfer_of(session: Session, tenant: TenantRow) -> TransferRow | None:
    return session.get_one(TransferRow, tenant.control_plane.transfer_id) if tenant.control_plane.transfer_id else None


def require_no_transfer(session: Session, tenant: TenantRow) -> None:
    if tenant.control_plane.transfer_id:
        operation = newest_operation(session, tenant)
        message = f"The tenant's {operation.kind} is under way. Wait for the operation {operation.id}."
        raise WrongStateError("OperationInProgress", message)


def require_copyable(tenant: TenantRow, store: DataStoreRow, field: str) -> None:
    if cause := why_not_copyable(spec_of(tenant.control_plane), public_spec(store).driver):
        raise InvalidError.at(field, f"'{store.name}' {cause}")


def start_transfer(
    session: Session,
    tenant: TenantRow,
    target: DataStoreRow,
    options: TransferOptions,
    *,
    field: str,
    chosen_before: str | None,
    backup_id: UUID | None = None,
) -> None:
    """For the tenant's newest operation. `field` is where the caller named the target."""
    plane = tenant.control_plane
    require_copyable(tenant, plane.datastore, field)
    require_copyable(tenant, target, field)
    if plane.first_ready_at is None and plane.inheritance is None:
        message = "The tenant has never been Ready. Wait until it is, or delete it and make another."
        raise WrongStateError("TenantNeverReady", message)
    if target.id != plane.datastore.id:
        take_place(session, target, field)
    plane.transfer_id = uuid4()
    transfer = TransferRow(
        id=plane.transfer_id,
        tenant_id=tenant.id,
        backup_id=backup_id,
        source_id=plane.datastore.id,
        target_id=target.id,
        chosen_before=chosen_before,
        accept_client_restart=options.accept_client_restart,
        copy_seconds=options.copy_seconds,
        # A tenant that is made from a backup has had no data before.
        source_is_saved=plane.inheritance is not None,
        stage=Stage.QUEUED,
        stage_since=utc_now(),
    )
    session.add_all([transfer, WorkRow(subject_id=transfer.id, kind=WorkKind.TRANSFER)])


def enter_stage(session: Session, tenant: TenantRow, transfer: TransferRow, stage: Stage) -> None:
    transfer.stage, transfer.stage_since = stage, utc_now()
    newest_operation(session, tenant).stage = stage
    _tell(session, transfer)


def note_failure(session: Session, tenant: TenantRow, cause: ConditionState) -> None:
    """The operation fails with this once the tenant runs again, so that its caller finds it as it was."""
    operation = newest_operation(session, tenant)
    operation.error_reason, operation.error_message = cause.reason, cause.message


def keep_source(session: Session, tenant: TenantRow, transfer: TransferRow) -> None:
    transfer.keeps_source = True
    warning = "The tenant stays on its new storage, which may have taken writes. The old is kept until a pod is ready."
    add_warnings(session, tenant, [warning])


def end_transfer(session: Session, tenant: TenantRow, deadline: datetime | None) -> None:
    """The tenant stays on whichever store it is on now. Its operation goes on like any other, until `deadline`."""
    transfer = session.get_one(TransferRow, tenant.control_plane.transfer_id)
    tenant.control_plane.transfer_id, newest_operation(session, tenant).deadline_at = None, deadline
    is_back = tenant.control_plane.datastore.id != transfer.target_id
    if transfer.source_id != transfer.target_id:
        left = DataStoreRow.id == (transfer.target_id if is_back else transfer.source_id)
        session.execute(update(DataStoreRow).where(left).values(tenants=DataStoreRow.tenants - 1))
    # A resource owns its spec. It goes on naming the target, and nothing moves until that name changes again.
    if is_back and tenant.managed_by == ManagedBy.API:
        tenant.spec = merge(tenant.spec, {"dataStore": transfer.chosen_before})
        tenant.revision += 1
    _tell(session, transfer)


def drop_queued_transfer(session: Session, tenant: TenantRow) -> None:
    """One can wait for good, as during a pause. A clone cannot do without its own."""
    if (
        (transfer := transfer_of(session, tenant))
        and transfer.stage == Stage.QUEUED
        and not tenant.control_plane.inheritance
    ):
        end_transfer(session, tenant, None)


def has_spare_storage(session: Session, tenant_id: UUID) -> bool:
    spares = select(SpareStorageRow.id).join(TransferRow).where(TransferRow.tenant_id == tenant_id)
    return bool(session.scalar(spares.where(SpareStorageRow.erased_at.is_(None)).limit(1)))


def _tell(session: Session, transfer: TransferRow) -> None:
    work.mark_due(session, [transfer.id, transfer.tenant_id])
    announce_change(session, transfer.tenant_id)

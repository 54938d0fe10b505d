"""Finds out whether the storage that a transfer has left can be erased. What is not known is never taken for safe.

After a move it must still equal what was copied, since a pod that outlived the fence could have written to it. After a
restore it is backed up. That is done now, and not before the restore, so that the backup has every last write.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from enum import Enum

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.backups.repository import launch_backup, new_backup
from planeyard_core.backups.tables import BackupRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.operations.schemas import OperationState
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.tables import SpareStorageRow, TransferRow
from planeyard_worker.copying.errors import CopyError
from planeyard_worker.copying.places import Place
from planeyard_worker.drivers.errors import STORAGE_MISSING, DataStoreError, require_up
from planeyard_worker.reconciler.lease import Lease

_BACKUP_KEPT_FOR = timedelta(days=7)


class OldStorage(Enum):
    """Each value is what the operation then warns of."""

    SAVED = ""
    BEING_BACKED_UP = "The old storage is kept until it has been backed up."
    UNREADABLE = "The old storage cannot be read now. It is kept until it can, and is checked before it is erased."
    CHANGED = "A pod that had not stopped wrote to the old storage after the copy. That storage is kept."
    NOT_BACKED_UP = "The objects from before the restore could not be backed up. Their storage is kept."


def secure_old_storage(lease: Lease, open_place: Callable[[DataStoreRow, str, str], Place]) -> OldStorage:
    """For the job of a transfer. Once the answer is final, the transfer's row has it."""
    transfer_id = lease.claim.subject_id
    with lease.transaction() as session:
        transfer = session.get_one(TransferRow, transfer_id)
        left = select(SpareStorageRow).filter_by(transfer_id=transfer_id, is_source=True, erased_at=None)
        if transfer.source_is_saved or (spare := session.scalar(left)) is None:
            return OldStorage.SAVED
        store = session.get_one(DataStoreRow, spare.datastore_id)
        backup = session.scalar(select(BackupRow).filter_by(tenant_id=transfer.tenant_id, spare_id=spare.id))
    if backup:
        outcome = _by_backup(backup)
    else:
        try:
            require_up(store, writing=False)
            outcome = _by_contents(transfer, open_place(store, spare.name, spare.login))
        except (DataStoreError, CopyError):
            return OldStorage.UNREADABLE
    with lease.transaction() as session:
        transfer = session.get_one(TransferRow, transfer_id)
        if outcome == OldStorage.BEING_BACKED_UP and backup is None:
            _back_up(session, transfer, spare)
        transfer.source_is_saved = outcome == OldStorage.SAVED
        transfer.source_is_unique |= outcome in (OldStorage.CHANGED, OldStorage.NOT_BACKED_UP)
    return outcome


def _by_backup(backup: BackupRow) -> OldStorage:
    if not backup.operation.state.ended:
        return OldStorage.BEING_BACKED_UP
    return OldStorage.SAVED if backup.operation.state == OperationState.SUCCEEDED else OldStorage.NOT_BACKED_UP


def _by_contents(transfer: TransferRow, place: Place) -> OldStorage:
    try:
        # This tells storage that is gone from storage that cannot be read.
        place.admin.provision(replace(place.storage, provisioned=True, has_served=True))
        if transfer.backup_id:
            with place.snapshot():
                return OldStorage.BEING_BACKED_UP
        return OldStorage.SAVED if place.digest() == transfer.digest else OldStorage.CHANGED
    except DataStoreError as error:
        if error.reason != STORAGE_MISSING:
            raise
        return OldStorage.SAVED


def _back_up(session: Session, transfer: TransferRow, spare: SpareStorageRow) -> None:
    tenant, restored = session.get_one(TenantRow, transfer.tenant_id), session.get_one(BackupRow, transfer.backup_id)
    backup = new_backup(tenant, tenant.control_plane.cluster.backup_url or restored.shelf_url)
    backup.spare_id, backup.expires_at = spare.id, backup.created_at + _BACKUP_KEPT_FOR
    launch_backup(session, backup)

"""Finds out whether the storage that a transfer has left can be erased. What is not known is never taken for safe.

After a move it must still equal what was copied, since a pod that had failed to stop could have written to it.
After a restore it is backed up. That is done now, and not before the restore, so that the backup has every last write.
"""

from dataclasses import replace
from datetime import timedelta
from enum import Enum

from planeyard_core.backups.repository import backup_of_inactive, get_backup, launch_backup, new_backup
from planeyard_core.backups.tables import BackupRow
from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.operations.schemas import OperationState
from planeyard_core.platform.database import Session
from planeyard_core.workflows.tables import InactiveStorageRow, TransferRow
from planeyard_core.workflows.transfers import get_transfer, old_storage
from planeyard_worker.copying.storage import OpenStorage, Place
from planeyard_worker.drivers.errors import STORAGE_MISSING, DataStoreError, require_up
from planeyard_worker.runtime.tries import JobError
from planeyard_worker.workflows.transfer.copy import Transfer

_BACKUP_KEPT_FOR = timedelta(days=7)


class OldStorage(Enum):
    """Each value is what the operation then warns of."""

    SAVED = ""
    BEING_BACKED_UP = "The old storage is kept until it has been backed up."
    UNREADABLE = "The old storage cannot be read now. It is kept until it can, and is checked before it is erased."
    CHANGED = "A pod that had not stopped wrote to the old storage after the copy. That storage is kept."
    NOT_BACKED_UP = "The objects from before the restore could not be backed up. Their storage is kept."


def secure_old_storage(transfer: Transfer) -> OldStorage:
    """Checks the old storage or starts its backup, and says which state it is in. A final answer is stored."""
    job = transfer.job
    with job.lease.transaction() as session:
        if transfer.row.source_is_saved or (old := old_storage(session, job.workflow.id)) is None:
            return OldStorage.SAVED
        place, backup = Place.of_inactive(session, old), backup_of_inactive(session, job.tenant.id, old.id)
    if backup:
        outcome = _by_backup(backup)
    else:
        try:
            require_up(place.store, writing=False)
            outcome = _by_contents(transfer.row, transfer.open(place))
        except (DataStoreError, JobError):
            return OldStorage.UNREADABLE
    with job.lease.transaction() as session:
        row = get_transfer(session, job.workflow.id)
        if outcome == OldStorage.BEING_BACKED_UP and backup is None:
            _back_up(session, get_control_plane(session, job.tenant.id), row, old)
        row.source_is_saved = outcome == OldStorage.SAVED
        row.source_is_unique |= outcome in (OldStorage.CHANGED, OldStorage.NOT_BACKED_UP)
    return outcome


def _by_backup(backup: BackupRow) -> OldStorage:
    if not backup.operation.state.ended:
        return OldStorage.BEING_BACKED_UP
    return OldStorage.SAVED if backup.operation.state == OperationState.SUCCEEDED else OldStorage.NOT_BACKED_UP


def _by_contents(transfer: TransferRow, storage: OpenStorage) -> OldStorage:
    try:
        # This tells storage that is gone from storage that cannot be read.
        storage.admin.provision(replace(storage.storage, provisioned=True, has_served=True))
        if transfer.backup_id:
            with storage.snapshot():
                return OldStorage.BEING_BACKED_UP
        return OldStorage.SAVED if storage.digest() == transfer.digest else OldStorage.CHANGED
    except DataStoreError as error:
        if error.reason != STORAGE_MISSING:
            raise
        return OldStorage.SAVED


def _back_up(session: Session, plane: ControlPlaneRow, transfer: TransferRow, old: InactiveStorageRow) -> None:
    assert transfer.backup_id
    restored = get_backup(session, transfer.backup_id)
    backup = new_backup(plane.owner, plane.cluster.backup_url or restored.location_url)
    backup.inactive_storage_id, backup.expires_at = old.id, backup.created_at + _BACKUP_KEPT_FOR
    launch_backup(session, backup)

"""Keeps the sizes of the tenants on an etcd current from its history, so that each is read in full only once a day."""

from datetime import timedelta

from planeyard_core.datastores.repository import find_storage_sizes
from planeyard_core.datastores.tables import StorageSizesRow
from planeyard_core.platform.database import utc_now
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.capabilities import SharesHistory
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.runtime.lease import Lease

# An error cannot last longer than this, such as one from an etcd that was restored and has caught up unseen.
_START_AGAIN_AFTER = timedelta(days=1)
# etcd loads all the history that a watch has missed into memory, so it is not asked for more than this.
_MOST_BYTES, _MOST_REVISIONS = 64 * 1024**2, 20_000


class RunningSizes:
    """Brings the stored sizes up to the present revision, and serves them for the time of one pass."""

    def __init__(self, lease: Lease, admin: SharesHistory) -> None:
        self._lease, self._admin, store_id = lease, admin, lease.claim.subject_id
        with lease.transaction() as session:
            old = find_storage_sizes(session, store_id)
        status, now = admin.status(), utc_now()
        self._row = new = StorageSizesRow(
            datastore_id=store_id, revision=status.revision, sizes={}, used_bytes=status.size_in_use, started_at=now
        )
        if old and old.sizes and _can_be_continued(old, new):
            sizes = (
                (name, old.sizes[name] + gained)
                for name, gained in admin.growth(old.sizes.keys(), old.revision, new.revision).items()
            )
            # A storage that has been erased has no bytes left, and so drops out.
            new.sizes, new.started_at = {name: size for name, size in sizes if size > 0}, old.started_at
        self._had_sizes = bool(old and old.sizes)

    def measure(self, storage: TenantStorage) -> int | None:
        if storage.name not in self._row.sizes:
            try:
                self._row.sizes[storage.name] = self._admin.measure_at(storage, self._row.revision)
            except DataStoreError:
                # An etcd that is filling may have been compacted past the revision, and then the size matters most.
                return self._admin.measure(storage)
        return int(self._row.sizes[storage.name])

    def save(self) -> None:
        if self._had_sizes or self._row.sizes:
            with self._lease.transaction() as session:
                session.merge(self._row)


def _can_be_continued(old: StorageSizesRow, new: StorageSizesRow) -> bool:
    return (
        0 <= new.revision - old.revision <= _MOST_REVISIONS
        and new.used_bytes - old.used_bytes <= _MOST_BYTES
        and new.started_at - old.started_at < _START_AGAIN_AFTER
    )

"""Erases the storage that a transfer has left behind, or had begun to fill."""

from datetime import timedelta

import structlog
from sqlalchemy import select

from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.platform.database import utc_now
from planeyard_core.workflows.tables import SpareStorageRow
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.errors import DataStoreError, require_up
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.reconciler.lease import Lease

log = structlog.get_logger(__name__)

# A worker that froze while it filled one may still write a little when it wakes.
LAST_SWEEP_AFTER = timedelta(hours=1)


def erase_spares(lease: Lease, pool: DataStorePool, *, source_too: bool) -> list[str]:
    """Returns a warning for each that is still there."""
    listing = select(SpareStorageRow, DataStoreRow).join(DataStoreRow)
    with lease.transaction() as session:
        spares = session.execute(listing.where(SpareStorageRow.transfer_id == lease.claim.subject_id)).all()
    warnings = []
    for spare, row in spares:
        needs_sweep = spare.erased_at and not spare.is_source and utc_now() - spare.erased_at > LAST_SWEEP_AFTER / 2
        if (spare.erased_at and not needs_sweep) or (spare.is_source and not source_too):
            continue
        try:
            require_up(row, writing=False)
            # A store that has been deleted may have no login any more.
            if store := pool.open(row, lease.hold):
                store.admin.erase(TenantStorage(spare.name, spare.login))
        except DataStoreError as error:
            log.warning("storage was not erased", name=spare.name, cause=str(error))
            # The server of a deleted store may be gone for good. The event of its deletion has named this storage.
            if not row.deleted_at:
                warnings.append(f"The storage {spare.name} in '{row.name}' is erased when that store allows.")
                continue
        with lease.transaction() as session:
            session.get_one(SpareStorageRow, spare.id).erased_at = utc_now()
    return warnings

"""Erases the storage that a transfer has left behind, or had begun to fill."""

from datetime import timedelta

import structlog

from planeyard_core.datastores.repository import get_datastore
from planeyard_core.platform.database import utc_now
from planeyard_core.workflows.transfers import get_inactive_storage, inactive_storages
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.errors import DataStoreError, require_up
from planeyard_worker.workflows.job import Job

log = structlog.get_logger(__name__)

# A worker that froze while it filled storage may still write a little when it wakes, so that is erased again.
LAST_SWEEP_AFTER = timedelta(hours=1)


def erase_inactive_storage(job: Job, *, source_too: bool) -> list[str]:
    """Erases the transfer's inactive storage. Returns a warning for each that could not be erased."""
    lease, pool, warnings = job.lease, job.context.datastores, []
    with lease.transaction() as session:
        inactive = [
            (one, get_datastore(session, one.datastore_id)) for one in inactive_storages(session, job.workflow.id)
        ]
    for storage, row in inactive:
        needs_sweep = (
            storage.erased_at and not storage.is_source and utc_now() - storage.erased_at > LAST_SWEEP_AFTER / 2
        )
        if (storage.erased_at and not needs_sweep) or (storage.is_source and not source_too):
            continue
        try:
            require_up(row, writing=False)
            # A store that has been deleted may have no login any more.
            if store := pool.open(row, lease.renew, storage.overrides):
                store.admin.erase(TenantStorage(storage.name, storage.login))
        except DataStoreError as error:
            log.warning("storage was not erased", name=storage.name, cause=str(error))
            # The server of a deleted store may be gone for good. The event of its deletion has named this storage.
            if not row.deleted_at:
                warnings.append(f"The storage {storage.name} in '{row.name}' is erased when that store allows.")
                continue
        with lease.transaction() as session:
            get_inactive_storage(session, storage.id).erased_at = utc_now()
    return warnings

"""Measures the storage on a datastore, and calls for a pass over each control plane whose quota level changes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import timedelta

import structlog

from planeyard_core.control_planes.by_datastore import PlaneWithKeys, due_for_measuring, is_held_back, measured_bytes
from planeyard_core.control_planes.effective import quota_level_of, quota_of
from planeyard_core.control_planes.quota import QuotaLevel, quota_level
from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane, update_control_plane
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import update_datastore
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import PlaneyardError
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.usage.repository import meter
from planeyard_worker.blueprints import storage_with_login
from planeyard_worker.controllers.datastore.running_sizes import RunningSizes
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.capabilities import SharesHistory, SharesSpace
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.drivers.split import SplitAdmin
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.lease import Lease

log = structlog.get_logger(__name__)

_AT_ONCE = 4
_BATCH = 64
_NOISE_BYTES = 1024


class SizeMeter:
    def __init__(self, context: Context, short_period: timedelta) -> None:
        """A tenant that is near its quota is measured after `short_period`."""
        self._database, self._vault, self._pool = context.database, context.vault, context.datastores
        self._period = timedelta(seconds=context.settings.measure_seconds)
        self._short_period = min(self._period, short_period)

    def measure_due(self, lease: Lease, row: DataStoreRow, store: OpenDataStore, meanwhile: Callable[[], None]) -> bool:
        """Returns whether more are due. It takes one batch at a time, so that the store is checked in between.

        `meanwhile` is called while it waits, and has to keep the lease.
        """
        with self._database.transaction() as session:
            batch = due_for_measuring(session, row.id, _BATCH)
        running = _running_sizes(lease, store)
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            measure = running.measure if running else store.admin.measure
            jobs = [pool.submit(self._measure, store, rows, measure) for rows in batch]
            while wait(jobs, timeout=0.25).not_done:
                meanwhile()
        if running:
            running.save()
        measured = [storage for job in jobs if (storage := job.result())]
        if isinstance(store.admin, SharesSpace):
            self._lift_forgotten_holds(store.admin, measured, meanwhile)
        if not isinstance(store.admin, SharesHistory) and (batch or row.size_bytes != 0):
            with lease.transaction() as session:
                update_datastore(session, row.id, size_bytes=measured_bytes(session, row.id))
        return len(batch) == _BATCH

    def _lift_forgotten_holds(
        self, admin: SharesSpace, storages: list[TenantStorage], meanwhile: Callable[[], None]
    ) -> None:
        """Lifts each hold that no row records, as after a restore of Planeyard's database.

        `meanwhile` can place holds, so each row is read afresh.
        """
        for storage in storages:
            meanwhile()
            with self._database.autocommit() as session:
                is_held = is_held_back(session, storage.name)
            if not is_held:
                with suppress(DataStoreError):
                    admin.set_writable(storage, writable=True)

    def _measure(
        self, store: OpenDataStore, rows: PlaneWithKeys, measure: Callable[[TenantStorage], int | None]
    ) -> TenantStorage | None:
        """Measures and records one control plane's size. Returns its storage, or None if it could not be measured."""
        size = None
        try:
            storage = storage_with_login(rows, store, self._vault)
            size = self._with_overrides(rows.plane, storage, measure(storage))
        except (DataStoreError, PlaneyardError) as error:
            log.warning("a tenant was not measured", tenant=str(rows.plane.id), cause=str(error))
        self._record(rows.plane, size)
        return None if size is None else storage

    def _with_overrides(self, plane: ControlPlaneRow, storage: TenantStorage, size: int | None) -> int | None:
        """Adds what it has in other datastores. Their own passes never visit it, so a hold there is lifted here too."""
        store = self._pool.open(plane.datastore, lambda: None, plane.overrides) if plane.overrides else None
        if size is None or store is None or not isinstance(store.admin, SplitAdmin):
            return size
        for admin in set(store.admin.overrides.values()):
            size += admin.measure(storage) or 0
            self._lift_forgotten_holds(admin, [storage], lambda: None)
        return size

    def _record(self, plane: ControlPlaneRow, size: int | None) -> None:
        now, old = utc_now(), plane.storage_bytes
        is_same = size is not None and old is not None and abs(size - old) < _NOISE_BYTES
        if is_same and quota_level_of(plane) == quota_level(size, quota_of(plane)) == QuotaLevel.FINE:
            # Nothing follows from so small a change, so the row need not be locked or loaded.
            with self._database.autocommit() as session:
                update_control_plane(
                    session, plane.id, storage_bytes=size, storage_measured_at=now, measure_at=now + self._period
                )
            return
        with self._database.transaction() as session:
            lock_control_plane(session, plane.id)
            row = get_control_plane(session, plane.id)
            before = quota_level_of(row)
            if size is not None:
                row.storage_bytes, row.storage_measured_at = size, now
                if row.tenant:
                    meter(session, row.tenant)
            after = quota_level_of(row)
            row.measure_at = now + (self._period if after == QuotaLevel.FINE else self._short_period)
            # The pass also puts back a block that the tenant's admin has removed.
            if after != before or after == QuotaLevel.OVER:
                work.mark_due(session, [row.id])


def _running_sizes(lease: Lease, store: OpenDataStore) -> RunningSizes | None:
    """Returns None if the datastore has no history to go by, or does not answer."""
    with suppress(DataStoreError):
        return RunningSizes(lease, store.admin) if isinstance(store.admin, SharesHistory) else None
    return None

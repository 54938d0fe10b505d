"""Measures the tenants of a store, and calls for a pass over each that has crossed a line of its quota."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import timedelta

import structlog
from sqlalchemy import func, or_, select, update

from planeyard_core.control_planes.effective import quota_level_of
from planeyard_core.control_planes.keys import open_keys
from planeyard_core.control_planes.quota import QuotaLevel
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import PlaneyardError
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.repository import meter
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.capabilities import SharesHistory, SharesSpace
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.reconciler.blueprints import blueprint_of, storage_of
from planeyard_worker.reconciler.lease import Lease

log = structlog.get_logger(__name__)

_AT_ONCE = 4
_BATCH = 64


class Meter:
    def __init__(self, database: Database, vault: Vault, period: timedelta, short_period: timedelta) -> None:
        self._database = database
        self._vault = vault
        self._period = period
        self._short_period = min(period, short_period)

    def measure_due(self, lease: Lease, row: DataStoreRow, store: OpenDataStore, meanwhile: Callable[[], None]) -> bool:
        """Whether more are due. One batch at a time, so that the store is still checked in between.

        `meanwhile` is called while it waits, and has to keep the lease.
        """
        due = (
            select(TenantRow, KeysRow)
            .join(TenantRow.control_plane)
            .join(KeysRow)
            .where(ControlPlaneRow.datastore_id == row.id, ControlPlaneRow.phase != Phase.DELETING)
            # Without pods nothing changes.
            .where(or_(ControlPlaneRow.replicas > 0, ControlPlaneRow.storage_bytes.is_(None)))
            # A clone can serve and never be Ready, if a policy that it has inherited blocks our objects.
            .where(or_(ControlPlaneRow.first_ready_at.is_not(None), ControlPlaneRow.ready_replicas > 0))
            .where(ControlPlaneRow.inheritance.is_distinct_from(Inheritance.AWAITED))
            .where(or_(ControlPlaneRow.measure_at.is_(None), ControlPlaneRow.measure_at <= func.now()))
            .order_by(ControlPlaneRow.measure_at.nulls_first())
        )
        with self._database.transaction() as session:
            batch = session.execute(due.limit(_BATCH)).all()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            jobs = [pool.submit(self._measure, store, tenant, keys) for tenant, keys in batch]
            while wait(jobs, timeout=0.25).not_done:
                meanwhile()
        measured = [storage for job in jobs if (storage := job.result())]
        if isinstance(store.admin, SharesSpace):
            self._lift_forgotten_holds(store.admin, measured, meanwhile)
        if not isinstance(store.admin, SharesHistory) and (batch or row.size_bytes != 0):
            living = select(func.coalesce(func.sum(ControlPlaneRow.storage_bytes), 0)).filter_by(
                datastore_id=row.id, erased_at=None
            )
            with lease.transaction() as session:
                session.execute(update(DataStoreRow).filter_by(id=row.id).values(size_bytes=living.scalar_subquery()))
        return len(batch) == _BATCH

    def _lift_forgotten_holds(
        self, admin: SharesSpace, storages: list[TenantStorage], meanwhile: Callable[[], None]
    ) -> None:
        """A database that was restored would not know of a hold. `meanwhile` places holds, so each is read afresh."""
        for storage in storages:
            meanwhile()
            with self._database.transaction() as session:
                held_until = session.scalar(
                    select(ControlPlaneRow.held_until).where(
                        func.lower(ControlPlaneRow.storage_name) == storage.name.lower()
                    )
                )
            if held_until is None:
                with suppress(DataStoreError):
                    admin.set_writable(storage, writable=True)

    def _measure(self, store: OpenDataStore, tenant: TenantRow, keys: KeysRow) -> TenantStorage | None:
        """Returns its storage, if that could be measured."""
        size = None
        try:
            storage = storage_of(tenant, blueprint_of(tenant, store.access), open_keys(keys, self._vault))
            size = store.admin.measure(storage)
        except (DataStoreError, PlaneyardError) as error:
            log.warning("a tenant was not measured", tenant=str(tenant.id), cause=str(error))
        with self._database.transaction() as session:
            lock_control_plane(session, tenant.id)
            row, now = session.get_one(TenantRow, tenant.id), utc_now()
            before = quota_level_of(row.control_plane)
            if size is not None:
                row.control_plane.storage_bytes, row.control_plane.storage_measured_at = size, now
                meter(session, row)
            after = quota_level_of(row.control_plane)
            row.control_plane.measure_at = now + (self._period if after == QuotaLevel.FINE else self._short_period)
            # The pass also puts back a block that the tenant's admin has removed.
            if after != before or after == QuotaLevel.OVER:
                work.mark_due(session, [row.id])
        return None if size is None else storage

"""Holds back a tenant whose writes endanger its store, and lets it go again. It can still read meanwhile."""

from collections.abc import Collection
from datetime import timedelta

import structlog
from sqlalchemy import ColumnElement, select

from planeyard_core.control_planes.keys import open_keys
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.capabilities import SharesSpace
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.reconciler.blueprints import blueprint_of, storage_of
from planeyard_worker.reconciler.lease import Lease

log = structlog.get_logger(__name__)

# Shorter than the time for which the tenant's controllers can do without renewing their leases.
_HOLD_TIME = timedelta(minutes=1)
# In a second. No cluster at work writes that much, and a few large objects do not reach it by chance.
_FAST_BYTES = 4 * 1024 * 1024


class Holds:
    def __init__(self, database: Database, vault: Vault, lease: Lease, row: DataStoreRow, store: OpenDataStore) -> None:
        assert isinstance(store.admin, SharesSpace)
        self._database, self._vault, self._lease = database, vault, lease
        self._row, self._store, self._admin = row, store, store.admin

    def tenants(self, *which: ColumnElement[bool]) -> list[tuple[TenantRow, TenantStorage]]:
        rows = (
            select(TenantRow, KeysRow)
            .join(TenantRow.control_plane)
            .join(KeysRow)
            .where(ControlPlaneRow.datastore_id == self._row.id)
        )
        with self._database.transaction() as session:
            found = session.execute(rows.where(*which)).all()
        access = self._store.access
        return [(row, storage_of(row, blueprint_of(row, access), open_keys(keys, self._vault))) for row, keys in found]

    def hold_fast_writers(self, among: Collection[str] | None = None) -> None:
        """`among` has names of storage."""
        written = self._admin.writers()
        if fast := [name for name, size in written.items() if size >= _FAST_BYTES and (among is None or name in among)]:
            self.hold(ControlPlaneRow.storage_name.in_(fast))

    def hold(self, which: ColumnElement[bool]) -> None:
        for tenant, storage in self.tenants(which, TenantRow.deleted_at.is_(None)):
            # The row comes first, so that a hold is never in force without being lifted later.
            self._note(tenant, held=True)
            self._admin.set_writable(storage, writable=False)
            log.warning("a tenant's writes are held back", tenant=str(tenant.id), datastore=self._row.name)

    def lift_expired(self, which: ColumnElement[bool]) -> None:
        for tenant, storage in self.tenants(which, ControlPlaneRow.held_until <= utc_now()):
            try:
                self._admin.set_writable(storage, writable=True)
            except DataStoreError as error:
                log.warning("a hold was not lifted", tenant=str(tenant.id), cause=str(error))
            else:
                self._note(tenant, held=False)

    def _note(self, tenant: TenantRow, *, held: bool) -> None:
        # Apart from the store's lock, which a tenant's pass takes after its own.
        with self._database.transaction() as session:
            lock_control_plane(session, tenant.id)
            row = session.get_one(TenantRow, tenant.id)
            # It may have grown by a lot since it was last measured.
            row.control_plane.held_until, row.control_plane.measure_at = utc_now() + _HOLD_TIME if held else None, None
            work.mark_due(session, [tenant.id])

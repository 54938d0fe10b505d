"""Holds back the writes of a tenant that endangers its datastore, and lifts that hold later. Reads still work."""

import math
from collections.abc import Collection, Iterable
from datetime import timedelta

import structlog

from planeyard_core.control_planes.by_datastore import (
    PlaneWithKeys,
    at_least_as_large,
    with_expired_holds,
    with_storage_names,
)
from planeyard_core.control_planes.repository import update_control_plane
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_worker.blueprints import storage_with_login
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.capabilities import SharesSpace
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.runtime.context import Context

log = structlog.get_logger(__name__)

# This is shorter than the time for which the tenant's controllers can do without renewing their leases.
_HOLD_TIME = timedelta(minutes=1)
# No cluster at work writes this much in a second, and a few large objects do not reach it by chance.
_FAST_BYTES = 4 * 1024 * 1024


class Throttle:
    def __init__(self, context: Context, row: DataStoreRow, store: OpenDataStore) -> None:
        assert isinstance(store.admin, SharesSpace)
        self._database, self._vault = context.database, context.vault
        self._row, self._store, self._admin = row, store, store.admin

    def named(self, names: Collection[str]) -> list[tuple[ControlPlaneRow, TenantStorage]]:
        """Returns the control planes whose storage has one of these names."""
        if not names:
            return []
        with self._database.transaction() as session:
            return self._with_storage(with_storage_names(session, self._row.id, names))

    def hold_fast_writers(self, among: Collection[str] | None = None) -> None:
        """Holds back whoever writes fast. `among` limits that to the storage with these names."""
        written = self._admin.writers()
        self._hold(
            self.named(
                [name for name, size in written.items() if size >= _FAST_BYTES and (among is None or name in among)]
            )
        )

    def hold_large(self, size: float) -> None:
        with self._database.transaction() as session:
            matches = at_least_as_large(session, self._row.id, size)
        self._hold(self._with_storage(matches))

    def lift_expired(self, smaller_than: float = math.inf) -> None:
        with self._database.transaction() as session:
            matches = with_expired_holds(session, self._row.id)
        for plane, storage in self._with_storage(
            one for one in matches if (one.plane.storage_bytes or 0) < smaller_than
        ):
            try:
                self._admin.set_writable(storage, writable=True)
            except DataStoreError as error:
                log.warning("a hold was not lifted", tenant=str(plane.id), cause=str(error))
            else:
                self._note(plane, held=False)

    def _hold(self, planes: Iterable[tuple[ControlPlaneRow, TenantStorage]]) -> None:
        for plane, storage in planes:
            if plane.deleted_at is None:
                # The row comes first, so that a hold is never in force without being lifted later.
                self._note(plane, held=True)
                self._admin.set_writable(storage, writable=False)
                log.warning("a tenant's writes are held back", tenant=str(plane.id), datastore=self._row.name)

    def _with_storage(self, matches: Iterable[PlaneWithKeys]) -> list[tuple[ControlPlaneRow, TenantStorage]]:
        return [(one.plane, storage_with_login(one, self._store, self._vault)) for one in matches]

    def _note(self, plane: ControlPlaneRow, *, held: bool) -> None:
        # This is done without the store's lock, which a control plane's pass takes after its own.
        with self._database.transaction() as session:
            # It may have grown by a lot since it was last measured, so it is due for that too.
            update_control_plane(
                session, plane.id, held_until=utc_now() + _HOLD_TIME if held else None, measure_at=None
            )
            work.mark_due(session, [plane.id])

"""Keeps one admin for each datastore, and its opened credentials, for as long as they stay the same."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.repository import get_datastore
from planeyard_core.datastores.tables import DATASTORE_ACCESS, DataStoreRow
from planeyard_core.models.base import Document
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault
from planeyard_worker.drivers.admin import Admin, RenewLease
from planeyard_worker.drivers.capabilities import TakesOverrides
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.registry import new_admin
from planeyard_worker.drivers.split import SplitAdmin


@dataclass(frozen=True)
class OpenDataStore:
    admin: Admin
    access: StoreAccess
    sealed_access: bytes
    overrides: Mapping[str, StoreAccess] = field(default_factory=dict)
    """Maps each resource that is kept elsewhere to the settings of that datastore."""


class DataStorePool:
    def __init__(self, vault: Vault, database: Database, idle_seconds: float = 60) -> None:
        self._idle_seconds = idle_seconds
        self._vault, self._database = vault, database
        self._open: dict[UUID, OpenDataStore] = {}
        self._used_at: dict[UUID, float] = {}
        self._lock = threading.Lock()

    def open(self, row: DataStoreRow, renew: RenewLease, overrides: Sequence[Document] = ()) -> OpenDataStore | None:
        """Returns None if no worker has ever connected to the store, or it has been deleted.

        With the `overrides` of a storage, the admin works on all of its datastores.
        """
        own = self._open_one(row, renew)
        if not (own and overrides):
            return own
        with self._database.transaction() as session:
            rows = {one["id"]: get_datastore(session, UUID(one["id"])) for one in overrides}
        others = {store_id: self._open_override(other, renew) for store_id, other in rows.items()}
        assert isinstance(own.admin, TakesOverrides)
        admin = SplitAdmin(own.admin, {one["resource"]: others[one["id"]][0] for one in overrides})
        return replace(own, admin=admin, overrides={one["resource"]: others[one["id"]][1] for one in overrides})

    def _open_override(self, row: DataStoreRow, renew: RenewLease) -> tuple[TakesOverrides, StoreAccess]:
        store = self._open_one(row, renew)
        if store is None or not isinstance(store.admin, TakesOverrides):
            raise DataStoreError("DataStoreNotReady", f"The datastore '{row.name}' of an override is not ready.")
        return store.admin, store.access

    def _open_one(self, row: DataStoreRow, renew: RenewLease) -> OpenDataStore | None:
        with self._lock:
            self._forget_idle_but(row.id)
            # The old connections close when the last pass that uses them lets go.
            store = self._open.pop(row.id, None)
            if row.sealed_access is None:
                return None
            if store is None or store.sealed_access != row.sealed_access:
                access = self._vault.open(DATASTORE_ACCESS, row.id, row.sealed_access)
                store = OpenDataStore(new_admin(access), access, row.sealed_access)
            self._open[row.id] = store
            return replace(store, admin=store.admin.with_lease(renew))

    def _forget_idle_but(self, wanted: UUID) -> None:
        """Drops idle datastores. Only one worker hears of a deletion, so the others would stay connected for ever."""
        now = self._used_at[wanted] = time.monotonic()
        for idle in [key for key, used_at in self._used_at.items() if now - used_at > self._idle_seconds]:
            del self._used_at[idle]
            self._open.pop(idle, None)

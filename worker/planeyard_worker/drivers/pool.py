"""Keeps one admin for each datastore, and its opened credentials, for as long as they stay the same."""

import threading
import time
from dataclasses import dataclass, replace
from uuid import UUID

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.tables import DATASTORE_ACCESS, DataStoreRow
from planeyard_core.platform.vault import Vault
from planeyard_worker.drivers.admin import Admin, RenewLease
from planeyard_worker.drivers.registry import new_admin


@dataclass(frozen=True)
class OpenDataStore:
    admin: Admin
    access: StoreAccess
    sealed_access: bytes


class DataStorePool:
    def __init__(self, vault: Vault, idle_seconds: float = 60) -> None:
        self._idle_seconds = idle_seconds
        self._vault = vault
        self._open: dict[UUID, OpenDataStore] = {}
        self._used_at: dict[UUID, float] = {}
        self._lock = threading.Lock()

    def open(self, row: DataStoreRow, renew: RenewLease) -> OpenDataStore | None:
        """Returns None if no worker has ever connected to the store, or it has been deleted."""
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

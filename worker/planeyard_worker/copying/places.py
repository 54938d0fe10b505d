"""One tenant's storage in one datastore, opened for copying."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_worker.copying.errors import CopyError
from planeyard_worker.copying.records import Tally
from planeyard_worker.drivers.admin import Hold, TenantStorage
from planeyard_worker.drivers.capabilities import CopiesObjects
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.drivers.records import Snapshot


@dataclass(frozen=True)
class Place:
    admin: CopiesObjects
    storage: TenantStorage

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self.admin.snapshot(self.storage)

    def digest(self) -> str:
        with self.snapshot() as snapshot:
            return Tally.of(snapshot.records).digest


def open_place(pool: DataStorePool, row: DataStoreRow, names: tuple[str, str], password: str, hold: Hold) -> Place:
    """`names` are the storage's and the login's."""
    store = pool.open(row, hold)
    if store is None or not isinstance(store.admin, CopiesObjects):
        raise CopyError("DataStoreNotReady", f"The datastore '{row.name}' cannot be opened for a copy.")
    access = store.access
    certificate = issue(access.issuer, Subject(names[1]), utc_now()) if access.issuer else access.shared
    return Place(store.admin, TenantStorage(*names, password, certificate))

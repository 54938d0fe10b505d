"""Opens one tenant's storage in one datastore for copying."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_worker.copying.records import RecordDigest
from planeyard_worker.drivers.admin import RenewLease, TenantStorage
from planeyard_worker.drivers.capabilities import CopiesObjects
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.drivers.records import Snapshot
from planeyard_worker.runtime.tries import JobError


@dataclass(frozen=True)
class OpenStorage:
    admin: CopiesObjects
    storage: TenantStorage

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self.admin.snapshot(self.storage)

    def digest(self) -> str:
        with self.snapshot() as snapshot:
            return RecordDigest.of(snapshot.records).digest


def open_storage(
    pool: DataStorePool, row: DataStoreRow, names: tuple[str, str], password: str, renew: RenewLease
) -> OpenStorage:
    """Opens the storage with the tenant's own login. `names` are the storage's and the login's."""
    store = pool.open(row, renew)
    if store is None or not isinstance(store.admin, CopiesObjects):
        raise JobError("DataStoreNotReady", f"The datastore '{row.name}' cannot be opened for a copy.")
    access = store.access
    certificate = issue(access.issuer, Subject(names[1]), utc_now()) if access.issuer else access.shared
    return OpenStorage(store.admin, TenantStorage(*names, password, certificate))

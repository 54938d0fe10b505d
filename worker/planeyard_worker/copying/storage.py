"""Opens one tenant's storage in one datastore for copying."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import get_datastore
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.workflows.tables import InactiveStorageRow
from planeyard_worker.copying.records import RecordDigest
from planeyard_worker.drivers.admin import RenewLease, TenantStorage
from planeyard_worker.drivers.capabilities import CopiesObjects, SharesHistory
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.drivers.records import Snapshot
from planeyard_worker.drivers.split import SplitAdmin
from planeyard_worker.runtime.tries import JobError


@dataclass(frozen=True)
class OpenStorage:
    admin: CopiesObjects
    storage: TenantStorage

    @property
    def history(self) -> SharesHistory | None:
        """Returns the admin of its own datastore, if all tenants there share one sequence of revisions."""
        own = self.admin.own if isinstance(self.admin, SplitAdmin) else self.admin
        return own if isinstance(own, SharesHistory) else None

    @property
    def overrides(self) -> Mapping[str, SharesHistory]:
        return self.admin.overrides if isinstance(self.admin, SplitAdmin) else {}

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self.admin.snapshot(self.storage)

    def digest(self) -> str:
        with self.snapshot() as snapshot:
            return RecordDigest.of(snapshot.records).digest


class Place(NamedTuple):
    """Says where a storage is."""

    store: DataStoreRow
    name: str
    login: str
    overrides: Sequence[Document]

    @classmethod
    def of(cls, plane: ControlPlaneRow) -> "Place":
        return cls(plane.datastore, plane.storage_name, plane.storage_user, plane.overrides)

    @classmethod
    def of_inactive(cls, session: Session, row: InactiveStorageRow) -> "Place":
        return cls(get_datastore(session, row.datastore_id), row.name, row.login, row.overrides)


def open_storage(pool: DataStorePool, place: Place, password: str, renew: RenewLease) -> OpenStorage:
    """Opens the storage with the tenant's own login."""
    store = pool.open(place.store, renew, place.overrides)
    if store is None or not isinstance(store.admin, CopiesObjects):
        raise JobError("DataStoreNotReady", f"The datastore '{place.store.name}' cannot be opened for a copy.")
    access = store.access
    certificate = issue(access.issuer, Subject(place.login), utc_now()) if access.issuer else access.shared
    return OpenStorage(store.admin, TenantStorage(place.name, place.login, password, certificate))

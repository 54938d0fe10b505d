"""What only some drivers can do. A caller asks for one of these with `isinstance`, and never for a driver's name."""

import time
from abc import abstractmethod
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from planeyard_worker.drivers.admin import Admin, TenantStorage
from planeyard_worker.drivers.records import Record, Snapshot


class CopiesObjects(Admin):
    @abstractmethod
    def snapshot(self, storage: TenantStorage) -> AbstractContextManager[Snapshot]:
        """Reads the storage at one revision. Raises DataStoreError if the storage is gone."""

    @abstractmethod
    def load(self, storage: TenantStorage, records: Iterable[Record], above: int) -> None:
        """Fills storage that is provisioned and empty. If it has revisions of its own, they start above `above`."""


class HasOwnLogins(Admin):
    """One storage can have two logins, so that the pods of two clusters can be told apart."""

    def add_login(self, storage: TenantStorage, beside: str) -> None:
        """Gives `storage.user` the rights that the login `beside` has on the storage."""
        self.provision(storage)

    @abstractmethod
    def end_login(self, login: str) -> None:
        """Makes sure that nothing can write with this login any more, over open connections included."""


class SharesSpace(Admin):
    """The tenants share the datastore's disk, so one of them can fill it for all."""

    @abstractmethod
    def writers(self) -> dict[str, int]:
        """Watches for a second at most. Returns how many bytes were written meanwhile, by the name of the storage."""

    @abstractmethod
    def set_writable(self, storage: TenantStorage, *, writable: bool) -> None:
        """Changes the rights of the tenant's login, which its admin cannot undo. It writes only if they differ."""


class CompactsTenants(SharesSpace):
    """Each tenant has a history of its own."""

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """Returns what each database takes on the server's disk, with old versions, indexes and unused pages."""

    @abstractmethod
    def compact(self, storage: TenantStorage) -> None:
        """Removes a tenant's old versions, and gives their space back to the server."""

    def writers(self) -> dict[str, int]:
        before = self.sizes()
        time.sleep(1)
        return {name: size - before.get(name, size) for name, size in self.sizes().items()}


@dataclass(frozen=True)
class StoreStatus:
    revision: int
    size: int
    size_in_use: int
    quota: int
    is_full: bool


class SharesHistory(SharesSpace):
    """All tenants share one sequence of revisions, so only the whole datastore can be compacted."""

    @abstractmethod
    def revision(self) -> int: ...

    @abstractmethod
    def measure_at(self, storage: TenantStorage, revision: int) -> int:
        """Returns the size that the tenant's objects had at that revision."""

    @abstractmethod
    def growth(self, names: Collection[str], since: int, until: int) -> dict[str, int]:
        """Returns the bytes that each storage has gained between the revisions, for those that the history can tell."""

    @abstractmethod
    def raise_revision(self, wanted: int) -> bool:
        """Raises the revision to at least `wanted`. Returns False, and does nothing, if that is too far ahead."""

    @abstractmethod
    def status(self) -> StoreStatus: ...

    @abstractmethod
    def compact(self, revision: int, *, at_once: bool = False) -> None:
        """Drops the history before `revision`. With `at_once`, it waits until the space is free for reuse."""

    @abstractmethod
    def defragment(self) -> None:
        """Gives the space that compaction has freed back to the disk."""

    @abstractmethod
    def resume_writes(self, quota: int) -> bool:
        """Lets a datastore that was full take writes again. Returns False if it is still too near its quota."""


class TakesOverrides(CopiesObjects, HasOwnLogins, SharesHistory):
    """It can hold a part of a tenant's objects, and can be loaded bit by bit."""

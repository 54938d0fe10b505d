"""What every driver does on its datastore. `capabilities.py` has what only some can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, field
from typing import Self, TypeVar

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.render.blueprint import Blueprint

T = TypeVar("T")
# A driver calls this before each outside call. It renews the lease, and raises if that is lost.
RenewLease = Callable[[], None]


@dataclass(frozen=True)
class TenantStorage:
    name: str
    """Names the database, bucket, folder or key prefix."""
    user: str
    password: str = field(default="", repr=False)
    certificate: KeyPair | None = None
    provisioned: bool = False
    """Says whether it has been set up before, and so may hold data."""
    has_served: bool = False
    """Says whether an API server has run on it, in which case it cannot be empty."""
    may_be_empty: bool = False
    """It holds only the resources that are overridden to it, so having none of those is no loss."""
    # These three are for storage that lives in the tenant's own pod.
    cluster: Applier | None = None
    blueprint: Blueprint | None = None
    api: Callable[[], AbstractContextManager[KubeClient]] | None = None


class Admin(ABC):
    """Looks after the tenants' storage on one datastore. It is safe to share between threads.

    Every method can be repeated, and raises DataStoreError within seconds.
    """

    def __init__(self, access: StoreAccess) -> None:
        self._access = access
        self._renew: RenewLease = lambda: None

    def with_lease(self, renew: RenewLease) -> Self:
        """Returns an admin with the same connections, which renews that lease before each of its calls."""
        bound = copy(self)
        bound._renew = renew
        return bound

    lacks_watch_progress = False
    """`check` sets this if the server cannot tell a watcher, when asked, that it has missed nothing."""

    @abstractmethod
    def check(self) -> str | None:
        """Checks that the server answers and that our login has its rights. Returns any warning about its version."""

    def check_cluster(self, cluster: Applier) -> None:  # noqa: B027
        """Checks that a management cluster has what storage in a tenant's own pod needs."""

    @abstractmethod
    def occupied(self, storage: TenantStorage) -> list[str]:
        """Describes what the server already has under the tenant's names."""

    @abstractmethod
    def provision(self, storage: TenantStorage) -> None:
        """Creates whichever of the storage and its login is missing."""

    @abstractmethod
    def verify(self, storage: TenantStorage) -> None:
        """Tries the tenant's own login, before any pod depends on it."""

    def holds_objects(self, storage: TenantStorage) -> bool:
        """Tries a login that someone else has made, and says whether an API server has run on it. It writes nothing."""
        self.verify(storage)
        return bool(self.occupied(storage))

    def try_as_tenant(self, storage: TenantStorage) -> None:
        """Makes storage and a login that no tenant has, tries them, and erases them again."""
        # An earlier try may have been cut short, and had another password.
        if self.occupied(storage):
            self.erase(storage)
        try:
            self.provision(storage)
            self.verify(storage)
        finally:
            self.erase(storage)

    @abstractmethod
    def measure(self, storage: TenantStorage) -> int | None:
        """Returns the size of the tenant's objects in bytes, or None if that cannot be known now."""

    @abstractmethod
    def erase(self, storage: TenantStorage) -> None:
        """Removes the login first, so that nothing can write behind the erasure."""


def while_renewing(renew: RenewLease, step: Callable[[], T]) -> T:
    """Runs a call that can outlast a lease in a thread, and renews the lease meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(step)
        while wait([job], timeout=1).not_done:
            renew()
    return job.result()

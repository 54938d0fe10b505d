"""What every kind of datastore does for a tenant."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar, runtime_checkable

from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.render.blueprint import Blueprint

T = TypeVar("T")
# Called before each outside call; it raises if the lease is lost.
Hold = Callable[[], None]


@dataclass(frozen=True)
class TenantStorage:
    name: str
    """Its database, bucket, folder or key prefix."""
    user: str
    password: str = field(default="", repr=False)
    certificate: KeyPair | None = None
    provisioned: bool = False
    """Whether it has been set up before, and so may hold data."""
    has_served: bool = False
    """Whether an API server has run on it, so that it cannot be empty."""
    # These two are for storage that lives in the tenant's own pod.
    blueprint: Blueprint | None = None
    api: Callable[[], AbstractContextManager[KubeClient]] | None = None


class StoreDriver(Protocol):
    """Safe to share between threads. Every step can be repeated, and raises DataStoreError within seconds."""

    def check(self, hold: Hold) -> str | None:
        """That the server answers, and that our login can do the rest. Returns what is wrong with its version."""

    def occupied(self, storage: TenantStorage, hold: Hold) -> list[str]:
        """What the server has under the tenant's names, in words."""

    def provision(self, storage: TenantStorage, hold: Hold) -> None:
        """Reads, and writes only what is missing."""

    def verify(self, storage: TenantStorage, hold: Hold) -> None:
        """That the tenant's own login works, before any pod depends on it."""

    def measure(self, storage: TenantStorage) -> int | None:
        """Bytes, or None if they cannot be known now."""

    def erase(self, storage: TenantStorage, hold: Hold) -> None:
        """The login goes first, so that nothing can write behind the erasure."""


@runtime_checkable
class SharedDriver(StoreDriver, Protocol):
    """A store whose tenants share its room, so that one of them can fill it for all."""

    def writers(self, hold: Hold) -> dict[str, int]:
        """Watches for a second at most. Returns how many bytes were written meanwhile, by the name of the storage."""

    def set_writable(self, storage: TenantStorage, hold: Hold, *, writable: bool) -> None:
        """Changes the rights of the tenant's login, which its admin cannot undo. It writes only if they differ."""


def while_holding(hold: Hold, step: Callable[[], T]) -> T:
    """For one call that can outlast a lease."""
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(step)
        while wait([job], timeout=1).not_done:
            hold()
    return job.result()

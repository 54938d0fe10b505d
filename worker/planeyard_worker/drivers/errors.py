"""The errors that datastore drivers raise. Each has a reason and a message for a condition."""

from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.base import clip

STORAGE_MISSING, STORAGE_NAME_TAKEN = "StorageMissing", "StorageNameTaken"
FULL, READ_ONLY = "DataStoreFull", "DataStoreReadOnly"
# Any other fault may be the workers' alone, such as a wrong admin password. These two are certainly the tenants' too.
WRITES_REFUSED = (FULL, READ_ONLY)


class DataStoreError(Exception):
    """Its text goes into a condition, so it is steady from one try to the next and holds no secret."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def require_up(store: DataStoreRow, *, writing: bool = True) -> None:
    """Raises the fault that the datastore's last check found, so that its tenants do not each wait for a timeout.

    A store that is full can still be read, and erased from, which is the way to make room.
    """
    if store.fault_reason and (writing or store.fault_reason != FULL):
        raise DataStoreError(store.fault_reason, store.fault_message or "")


def read_only(server: str, cause: str) -> DataStoreError:
    return DataStoreError(READ_ONLY, f"{server} takes no writes: {cause}.")


def unreachable(server: str) -> DataStoreError:
    message = f"{server} does not answer. Check that it runs and that the workers can reach it."
    return DataStoreError("DataStoreUnreachable", message)


def bad_handshake(server: str) -> DataStoreError:
    message = (
        f"The TLS handshake with {server} failed. Check the datastore's certificates and the name in its endpoint."
    )
    return DataStoreError("DataStoreUnreachable", message)


def refused(server: str, cause: str) -> DataStoreError:
    return DataStoreError("DataStoreRefused", f"{server} refused: {clip(' '.join(cause.split()), 300)}")


def missing(name: str) -> DataStoreError:
    """Reports lost storage. It is not made again, since users would see all their objects as deleted."""
    message = f"The tenant's storage {name} is gone. Restore it, or check the datastore's endpoint."
    return DataStoreError(STORAGE_MISSING, message)

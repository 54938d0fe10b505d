from planeyard_core.models.base import clip

STORAGE_MISSING = "StorageMissing"


class DataStoreError(Exception):
    """Its text goes into a condition, so it is steady from one try to the next and holds no secret."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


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
    """An empty one in its place would look to the tenant's users as if all their objects had been deleted."""
    message = f"The tenant's storage {name} is gone. Restore it, or check the datastore's endpoint."
    return DataStoreError(STORAGE_MISSING, message)

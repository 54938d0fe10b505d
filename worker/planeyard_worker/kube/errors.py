"""Failures of a Kubernetes API, in our own terms. Their text is fit for a condition: short, and steady."""

from collections.abc import Mapping


class KubeError(Exception):
    pass


class UnreachableError(KubeError):
    """There was no usable answer: the connection or TLS failed, or the answer was late, malformed or too large."""


class OversizedError(UnreachableError):
    pass


class WrongClusterError(KubeError):
    """It answers, but it is not the cluster that the tenants are on."""


class RefusedError(KubeError):
    def __init__(self, status: int, message: str, invalid_fields: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        # The server's own validation names the fields that it refuses.
        self.invalid_fields = invalid_fields or {}


class NotOursError(KubeError):
    """An object of someone else has the name that we need."""

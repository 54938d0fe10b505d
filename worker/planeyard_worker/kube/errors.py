"""Failures of a Kubernetes API, in our own terms. Their text is fit for a condition: short, and steady."""

import re
from collections.abc import Mapping

_UNCHANGEABLE = re.compile("immutable|cannot change|may not change|updates to .* are forbidden")


class KubeError(Exception):
    pass


class UnreachableError(KubeError):
    """There was no usable answer: the connection or TLS failed, or the answer was late, malformed or too large."""


class TimedOutError(UnreachableError):
    pass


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

    @property
    def is_about_immutable_field(self) -> bool:
        """Kubernetes has no code for a field that cannot be changed, so only the text of its validation tells."""
        return self.status == 422 and any(map(_UNCHANGEABLE.search, self.invalid_fields.values()))


class NotOursError(KubeError):
    """An object of someone else has the name that we need."""

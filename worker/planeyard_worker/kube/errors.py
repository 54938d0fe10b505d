"""Failures of a Kubernetes API, in our own terms. Their text is fit for a condition: short, and steady."""


class KubeError(Exception):
    pass


class UnreachableError(KubeError):
    """No usable answer: refused, timed out, badly signed, or too large."""


class OversizedError(UnreachableError):
    pass


class WrongClusterError(KubeError):
    """It answers, but it is not the cluster that the tenants are on."""


class RefusedError(KubeError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NotOursError(KubeError):
    """An object of someone else has the name that we need."""

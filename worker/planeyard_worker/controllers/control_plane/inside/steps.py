"""Runs steps against a tenant's API server, and goes on after one is refused."""

from collections.abc import Callable, Iterable

from planeyard_worker.kube.errors import KubeError, UnreachableError


def first_fault(steps: Iterable[Callable[[], None]]) -> KubeError | None:
    """Returns the first error. It stops once the server is unreachable, or each step would cost a timeout."""
    faults: list[KubeError] = []
    for step in steps:
        try:
            step()
        except KubeError as error:
            faults.append(error)
            if isinstance(error, UnreachableError):
                break
    return next(iter(faults), None)

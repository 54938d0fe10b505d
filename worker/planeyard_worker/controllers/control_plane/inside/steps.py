from collections.abc import Callable, Iterable

from planeyard_worker.kube.errors import KubeError, UnreachableError


def first_fault(steps: Iterable[Callable[[], None]]) -> KubeError | None:
    """A refused step does not hold up the others. A silent tenant does, or it would cost a timeout each."""
    faults: list[KubeError] = []
    for step in steps:
        try:
            step()
        except KubeError as error:
            faults.append(error)
            if isinstance(error, UnreachableError):
                break
    return next(iter(faults), None)

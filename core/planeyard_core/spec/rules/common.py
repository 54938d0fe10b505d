from collections.abc import Hashable, Iterable, Iterator

DEPLOYMENT = "spec.controlPlane.deployment"
KONNECTIVITY = "spec.addons.konnectivity"


def repeats(values: Iterable[Hashable]) -> Iterator[int]:
    """Yields the index of each value that has come before."""
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            yield index
        seen.add(value)


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.removeprefix("v").split("."))

"""A tenant's objects in a form that no driver is tied to, and what a driver must do to read and write them."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# No cluster can be without this one.
ALWAYS_THERE = b"namespaces/default"


class Record(NamedTuple):
    key: bytes
    """Without the API server's prefix, as in `pods/default/web`."""
    value: bytes
    expires_at: int = 0
    """In Unix seconds; 0 for never."""

    @property
    def size(self) -> int:
        return len(self.key) + len(self.value)

    @property
    def seconds_left(self) -> int:
        return max(1, round(self.expires_at - time.time())) if self.expires_at else 0


@dataclass(frozen=True)
class Snapshot:
    revision: int
    records: Iterator[Record]
    """As they were at that revision, read as they are asked for."""


def batches(items: Iterable[T], size_of: Callable[[T], int], max_items: int, max_bytes: int) -> Iterator[list[T]]:
    """An item over the limit is a batch by itself."""
    batch: list[T] = []
    total = 0
    for item in items:
        size = size_of(item)
        if batch and (len(batch) == max_items or total + size > max_bytes):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch

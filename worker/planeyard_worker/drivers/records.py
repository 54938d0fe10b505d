"""Holds a tenant's objects in a form that all drivers can read and write."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# Every cluster has this key, so storage without it is lost or empty.
ALWAYS_THERE = b"namespaces/default"


class Record(NamedTuple):
    key: bytes
    """The key lacks the API server's prefix, as in `pods/default/web`."""
    value: bytes
    expires_at: int = 0
    """This is in Unix seconds, and 0 means never."""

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
    """These are the records at that revision. They are read lazily."""


def batches(items: Iterable[T], size_of: Callable[[T], int], max_items: int, max_bytes: int) -> Iterator[list[T]]:
    """Groups items by count and by size. An item over the size limit is a batch by itself."""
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

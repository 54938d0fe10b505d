"""Keeps one tenant from filling the store that it shares.

A quota counts the objects that exist, but a store also keeps their old versions, so a tenant far within its quota can
fill one in a minute. The store's real size is therefore watched, more often the less room it has. Once a third of the
room that the last compaction left has gone, whoever writes fast is held back, and the store is compacted early.
"""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import timedelta

import structlog

from planeyard_core.datastores.repository import public_spec, update_datastore
from planeyard_core.datastores.spec import NEARLY_FULL
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.quantities import parse_quantity
from planeyard_worker.controllers.datastore.throttle import Throttle
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.runtime.lease import Lease

log = structlog.get_logger(__name__)

# Checks are timed so that a tenant writing this much a second fills at most half the free space between two.
_FASTEST_WRITER = 100 * 1024**2
# These are shares of the limit. The datastore is critically full at the first; a tenant is large at the second.
_CRITICAL, _LARGE = 0.9, 0.25
_SHORTEST_PAUSE = timedelta(seconds=0.25)


@dataclass
class SpaceMonitor(ABC):
    """Watches the size of one datastore for the time of a pass."""

    lease: Lease
    row: DataStoreRow
    throttle: Throttle
    longest_pause: timedelta
    limit: int | None = field(init=False)
    _checked_at: float | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        given = public_spec(self.row).size_limit
        self.limit = int(parse_quantity(given)) if given else None

    def check_if_due(self) -> None:
        self.lease.renew()
        if self._checked_at is None or time.monotonic() - self._checked_at >= self.pause.total_seconds():
            try:
                self._check()
            except DataStoreError as error:
                log.warning("a datastore's room was not looked after", name=self.row.name, cause=str(error))
            self._checked_at = time.monotonic()

    @property
    def pause(self) -> timedelta:
        """Returns how long after one check the next is needed."""
        if self.limit is None or self.row.used_bytes is None:
            return self.longest_pause
        pause = timedelta(seconds=(self.limit - self.row.used_bytes) / 2 / _FASTEST_WRITER)
        return min(max(pause, _SHORTEST_PAUSE), self.longest_pause)

    def _check(self) -> None:
        used = self._keep_clear()
        self._note(used_bytes=used, limit_bytes=self.limit, compacted_bytes=min(self.row.compacted_bytes or 0, used))
        # A hold also refuses deletions, so even a large tenant gets its chances to make room, until little is left.
        if self.limit and used >= self.limit * _CRITICAL:
            self.throttle.lift_expired(smaller_than=self.limit * _LARGE)
        else:
            self.throttle.lift_expired()

    @abstractmethod
    def _keep_clear(self) -> int:
        """Compacts and throttles as needed. Returns the bytes that are in use afterwards."""

    def _is_filling(self, used: int) -> bool:
        least = self.row.compacted_bytes or 0
        return self.limit is not None and used - least > max(self.limit - least, self.limit / 20) / 3

    def _is_nearly_full(self, used: int) -> bool:
        return self.limit is not None and used >= self.limit * NEARLY_FULL

    def _after_compaction(self, used: int) -> None:
        self._note(compacted_bytes=used)
        if self.limit and self._is_nearly_full(used):
            # Only live objects are left. A tenant that has a quarter of the datastore could fill it at any pace.
            self.throttle.hold_large(self.limit * _LARGE)

    def _note(self, **seen: object) -> None:
        if changed := {name: value for name, value in seen.items() if getattr(self.row, name) != value}:
            with self.lease.transaction() as session:
                update_datastore(session, self.row.id, **changed)
            for name, value in changed.items():
                setattr(self.row, name, value)

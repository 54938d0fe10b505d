"""A claim on one row of work, kept alive by the pass's own progress: a pass that hangs or freezes loses it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from planeyard_core.platform import work
from planeyard_core.platform.database import Database, Session

# What is left of the lease after this must outlast the longest outside call.
_RENEW_AFTER_SECONDS = 2.0


class Lease:
    def __init__(
        self, database: Database, claim: work.Claim, claimed_at: float, hold: Callable[[Session, work.Claim], None]
    ) -> None:
        self.claim = claim
        self._database = database
        self._hold = hold
        self._renewed_at = claimed_at

    def renew(self) -> None:
        """The clients call this before each request. It raises LeaseLostError if another worker has taken over."""
        if time.monotonic() - self._renewed_at > _RENEW_AFTER_SECONDS:
            with self.transaction():
                pass

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Every write of rows goes through here. It has the subject locked, and commits only under this lease."""
        started = time.monotonic()
        with self._database.transaction() as session:
            self._hold(session, self.claim)
            yield session
        self._renewed_at = started

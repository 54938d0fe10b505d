"""A claim on one row of work, kept alive by the pass's own progress: a pass that hangs or freezes loses it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.backups.repository import lock_backup
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.datastores.repository import lock_datastore
from planeyard_core.platform import work
from planeyard_core.platform.database import Database
from planeyard_core.platform.tables import WorkKind
from planeyard_core.webhooks.tables import WebhookRow
from planeyard_core.workflows.repository import lock_transfer

# What is left of the lease after this must outlast the longest outside call.
_RENEW_AFTER_SECONDS = 2.0


def _lock_webhook(session: Session, webhook_id: UUID) -> None:
    session.execute(select(WebhookRow.id).filter_by(id=webhook_id).with_for_update(key_share=True))


_LOCKS: dict[WorkKind, Callable[[Session, UUID], None]] = {
    WorkKind.TENANT: lock_control_plane,
    WorkKind.DATASTORE: lock_datastore,
    WorkKind.BACKUP: lock_backup,
    WorkKind.TRANSFER: lock_transfer,
    WorkKind.WEBHOOK: _lock_webhook,
}


class Lease:
    def __init__(self, database: Database, claim: work.Claim, claimed_at: float) -> None:
        self.claim = claim
        self._database = database
        self._renewed_at = claimed_at

    def hold(self) -> None:
        """Call before each outside call. Raises LeaseLostError if another worker has taken over."""
        if time.monotonic() - self._renewed_at > _RENEW_AFTER_SECONDS:
            with self.transaction():
                pass

    def end(self, again_in: timedelta | None, *, failed: bool) -> None:
        """For a job. After a failure it is tried again in 1 s, doubling up to about a minute."""
        with self.transaction() as session:
            pause = timedelta(seconds=2 ** min(self.claim.attempts, 6))
            work.release(session, self.claim, again_in=pause if failed else again_in, failed=failed)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """For every row write of a pass: it has the subject locked, and commits only under this lease."""
        started = time.monotonic()
        with self._database.transaction() as session:
            _LOCKS[self.claim.kind](session, self.claim.subject_id)
            work.renew(session, self.claim)
            yield session
        self._renewed_at = started

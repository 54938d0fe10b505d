"""Gathers the control planes whose objects have changed, and marks their work due in batches."""

import queue
import time
from collections.abc import Callable
from uuid import UUID

import structlog

from planeyard_core.control_planes.repository import mark_all_due, mark_due_unless_starting
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, Session

log = structlog.get_logger(__name__)

_EVERY_TENANT = None
_BUSY_PAUSE = 0.5


def mark_created(session: Session, plane_ids: set[UUID]) -> set[UUID]:
    """Handles objects that a worker has created, which matter only if it had frozen and the object is no longer wanted.

    A control plane that is still starting has further passes to come, so its many new objects call for none.
    """
    mark_due_unless_starting(session, plane_ids)
    return work.with_work(session, plane_ids)


class Marks:
    def __init__(self, database: Database, mark: Callable[[Session, set[UUID]], set[UUID]], least_pause: float) -> None:
        """`mark` returns the ids that have rows."""
        self._database = database
        self._mark = mark
        self._least_pause = least_pause
        self._noted: queue.SimpleQueue[UUID | None] = queue.SimpleQueue()
        self._unwritten: set[UUID | None] = set()

    def note(self, label: str) -> None:
        try:
            self._noted.put(UUID(label))
        except ValueError:
            _report_unknown_id(label)

    def note_all(self) -> None:
        self._noted.put(_EVERY_TENANT)

    def write(self) -> None:
        """Waits for a change, and writes all that have been noted. After an error, the next call tries them again."""
        if not self._unwritten:
            self._unwritten.add(self._noted.get())
        while not self._noted.empty():
            self._unwritten.add(self._noted.get())
        plane_ids = {plane_id for plane_id in self._unwritten if plane_id}
        with self._database.autocommit() as session:
            known = self._mark(session, plane_ids)
            if _EVERY_TENANT in self._unwritten:
                mark_all_due(session)
        self._unwritten.clear()
        for unknown in plane_ids - known:
            _report_unknown_id(str(unknown))
        # The first change is written at once. While several control planes are changing, the next wait for longer.
        time.sleep(max(self._least_pause, _BUSY_PAUSE if len(plane_ids) > 1 else 0))


def _report_unknown_id(label: str) -> None:
    log.warning("an object bears a tenant id that has no row; it is left alone", tenant=label)

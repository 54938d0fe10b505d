"""Gathers the control planes whose objects have changed, and marks their work due in batches."""

import queue
import time
from collections.abc import Callable
from typing import NamedTuple
from uuid import UUID

import structlog

from planeyard_core.clusters.repository import wake_control_planes_on
from planeyard_core.control_planes.repository import mark_due_unless_starting
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, Session
from planeyard_worker.runtime.dispatcher.repeat import repeat_in_background

log = structlog.get_logger(__name__)

_BUSY_PAUSE = 0.5
_GATHER_SECONDS, _GATHER_CREATIONS_SECONDS = 0.1, 1


class _WholeCluster(NamedTuple):
    id: UUID | None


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
        self._noted: queue.SimpleQueue[UUID | _WholeCluster] = queue.SimpleQueue()
        self._unwritten: set[UUID | _WholeCluster] = set()

    def note(self, label: str) -> None:
        try:
            self._noted.put(UUID(label))
        except ValueError:
            _report_unknown_id(label)

    def note_all(self, cluster_id: UUID | None) -> None:
        self._noted.put(_WholeCluster(cluster_id))

    def write(self) -> None:
        """Waits for a change, and writes all that have been noted. After an error, the next call tries them again."""
        if not self._unwritten:
            self._unwritten.add(self._noted.get())
        while not self._noted.empty():
            self._unwritten.add(self._noted.get())
        plane_ids = {plane_id for plane_id in self._unwritten if isinstance(plane_id, UUID)}
        with self._database.autocommit() as session:
            known = self._mark(session, plane_ids)
            for cluster in self._unwritten:
                if isinstance(cluster, _WholeCluster):
                    wake_control_planes_on(session, cluster.id)
        self._unwritten.clear()
        for unknown in plane_ids - known:
            _report_unknown_id(str(unknown))
        # The first change is written at once. While several control planes are changing, the next wait for longer.
        time.sleep(max(self._least_pause, _BUSY_PAUSE if len(plane_ids) > 1 else 0))


class MarkWriters:
    """Writes the marks of all clusters, in two threads."""

    def __init__(self, database: Database) -> None:
        self.changed = Marks(database, work.mark_due, _GATHER_SECONDS)
        self.created = Marks(database, mark_created, _GATHER_CREATIONS_SECONDS)
        repeat_in_background("mark work", self.changed.write)
        repeat_in_background("mark late creations", self.created.write)


def _report_unknown_id(label: str) -> None:
    log.warning("an object bears a tenant id that has no row; it is left alone", tenant=label)

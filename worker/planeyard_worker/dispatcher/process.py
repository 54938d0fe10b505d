"""The dispatcher process: sends due work to the workers, when PostgreSQL notifies it and on a sweep.

It keeps nothing of its own, so it can be killed at any time, and several can run at once.
"""

import time

import psycopg

from planeyard_core.logs import configure_logging
from planeyard_core.services.idempotency import forget_old_replays
from planeyard_core.settings import DispatcherSettings
from planeyard_core.store import work
from planeyard_core.store.database import Database
from planeyard_worker.dispatcher.repeat import repeat_forever
from planeyard_worker.dispatcher.watches import WATCHED, Watches
from planeyard_worker.kube.connect import management_client
from planeyard_worker.queue import COPY_QUEUES, RECONCILE_TASK, create_celery

_SWEEP_SECONDS = 1.0
_TIDY_SECONDS = 600


class Dispatcher:
    def __init__(self, settings: DispatcherSettings, database: Database) -> None:
        self._database = database
        self._slots = settings.max_passes
        self._copy_slots = settings.max_copies
        self._celery = create_celery(settings.redis_url.get_secret_value())
        self._tidy_at = 0.0

    def listen(self) -> None:
        with psycopg.connect(autocommit=True, **self._database.parameters) as connection:
            # Listening starts before the first sweep, so no commit falls between the two.
            connection.execute(f"LISTEN {work.WORK_CHANNEL}")
            while True:
                quiet_for = self._sweep()
                self._tidy()
                for _ in connection.notifies(timeout=quiet_for, stop_after=1):
                    pass

    def _sweep(self) -> float:
        with self._database.transaction() as session:
            due = work.take_hints(session, self._slots)
            copies = work.take_copy_hints(session, self._copy_slots)
            upcoming = work.time_to_next(session)
        for subject_id in due:
            self._celery.send_task(RECONCILE_TASK, [str(subject_id)])
        for subject_id, kind in copies:
            self._celery.send_task(RECONCILE_TASK, [str(subject_id)], queue=COPY_QUEUES[kind])
        return min(_SWEEP_SECONDS, upcoming.total_seconds()) if upcoming else _SWEEP_SECONDS

    def _tidy(self) -> None:
        if time.monotonic() >= self._tidy_at:
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
            with self._database.transaction() as session:
                forget_old_replays(session)


def serve(settings: DispatcherSettings) -> None:
    configure_logging(settings.log_level)
    database = Database(settings.database_url.get_secret_value(), pool_size=3)
    Watches(management_client(settings.kubeconfig, len(WATCHED) + 1), database).start()
    repeat_forever("dispatch", Dispatcher(settings, database).listen)

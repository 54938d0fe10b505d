"""The dispatcher process: sends due work to the workers, when PostgreSQL notifies it and on a sweep.

It keeps nothing of its own, so it can be killed at any time, and several can run at once.
"""

import os
import signal
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

import psycopg

from planeyard_core.access.repository import forget_old_sessions
from planeyard_core.events.ordering import number_events, prune_events
from planeyard_core.garbage import tune_collector
from planeyard_core.inspections.schemas import MAX_INSPECTIONS
from planeyard_core.logs import configure_logging
from planeyard_core.monitoring import Watchdog, serve_monitoring
from planeyard_core.platform import hints, work
from planeyard_core.platform.counts import merge_counts
from planeyard_core.platform.database import Database, Session
from planeyard_core.platform.idempotency import forget_old_idempotency_keys
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.vault import Vault
from planeyard_core.retention import forget_spent_logins, prune_history
from planeyard_core.rollouts.automatic import start_automatic_rollouts
from planeyard_core.settings import DispatcherSettings
from planeyard_core.usage.days import STORED_EVERY, days_to_store, store_day
from planeyard_core.webhooks.deliveries import wake_webhooks
from planeyard_core.webhooks.schemas import MAX_WEBHOOKS
from planeyard_worker.kube.connect import management_client
from planeyard_worker.runtime.dispatcher.clusters import ClusterThreads
from planeyard_worker.runtime.dispatcher.repeat import repeat_forever, repeat_in_background
from planeyard_worker.runtime.queue import JOB_QUEUES, RECONCILE_TASK, create_celery

_SWEEP_SECONDS = 1.0
# Under load, one sweep then serves many notifications. Without a backlog a caller may be waiting for the next one.
_GATHER_SECONDS, _SHORTEST_PAUSE_SECONDS = 0.1, 0.01
_WEBHOOK_SECONDS = 0.5
_NUMBER_SECONDS = 2
_CLUSTERS_SECONDS = 1
_UPGRADE_SECONDS = 30
_MERGE_SECONDS = 60
_TIDY_SECONDS = 600


class Dispatcher:
    def __init__(self, settings: DispatcherSettings, database: Database) -> None:
        self._database = database
        self.watchdog = Watchdog()
        self._slots = settings.max_passes
        self._job_slots = dict.fromkeys(JOB_QUEUES, settings.max_copies) | {
            WorkKind.WEBHOOK: MAX_WEBHOOKS,
            WorkKind.INSPECTION: MAX_INSPECTIONS,
        }
        self._celery = create_celery(settings.redis_url.get_secret_value())

    def listen(self) -> None:
        with psycopg.connect(autocommit=True, **self._database.parameters) as connection:
            # Listening starts before the first sweep, so no commit falls between the two.
            connection.execute(f"LISTEN {work.WORK_CHANNEL}")
            while True:
                with self.watchdog.step():
                    pause, quiet_for = self._sweep()
                time.sleep(pause)
                for _ in connection.notifies(timeout=quiet_for, stop_after=1):
                    pass

    def _sweep(self) -> tuple[float, float]:
        """Returns the least and the most seconds until the next sweep."""
        with self._database.autocommit() as session:
            taken = hints.take_hints(session, self._slots, self._job_slots)
        for subject_id in taken.passes:
            self._celery.send_task(RECONCILE_TASK, [str(subject_id)])
        for subject_id, kind in taken.jobs:
            self._celery.send_task(RECONCILE_TASK, [str(subject_id)], queue=JOB_QUEUES[kind])
        pause = _GATHER_SECONDS if taken.has_backlog else _SHORTEST_PAUSE_SECONDS
        return pause, min(_SWEEP_SECONDS, taken.time_to_next.total_seconds()) if taken.time_to_next else _SWEEP_SECONDS


def _in_transaction(database: Database, step: Callable[[Session], object]) -> None:
    with database.transaction() as session:
        step(session)


def _store_usage(database: Database) -> None:
    with database.transaction() as session:
        days = days_to_store(session)
    for day in days:
        with database.transaction() as session:
            store_day(session, day)


def _tidy(database: Database, settings: DispatcherSettings) -> None:
    has_more = True
    while has_more:
        with database.transaction() as session:
            forget_old_idempotency_keys(session)
            forget_old_sessions(session)
            forget_spent_logins(session)
            has_more = prune_events(session, timedelta(days=settings.event_retention_days))
        with database.transaction() as session:
            has_more |= prune_history(session, timedelta(days=settings.history_retention_days))


def serve(settings: DispatcherSettings) -> None:
    configure_logging(settings.log_level)
    database = Database(settings.database_url.get_secret_value(), pool_size=5)
    vault = Vault(settings.master_keys.get_secret_value()) if settings.master_keys else None
    clusters = ClusterThreads(management_client(settings.kubeconfig), database, vault)
    in_transaction = partial(_in_transaction, database)
    repeat_in_background("follow the clusters", clusters.follow_rows, _CLUSTERS_SECONDS)
    repeat_in_background("upgrade automatically", partial(in_transaction, start_automatic_rollouts), _UPGRADE_SECONDS)
    repeat_in_background("wake webhooks", partial(wake_webhooks, database), _WEBHOOK_SECONDS)
    # This keeps the readers of the log from finding a long backlog, when no webhook is there to number the events.
    repeat_in_background("number events", partial(in_transaction, number_events), _NUMBER_SECONDS)
    repeat_in_background("store usage totals", partial(_store_usage, database), STORED_EVERY.total_seconds())
    repeat_in_background("merge counts", partial(in_transaction, merge_counts), _MERGE_SECONDS)
    repeat_in_background("tidy", partial(_tidy, database, settings), _TIDY_SECONDS)
    dispatcher = Dispatcher(settings, database)
    serve_monitoring(settings, dispatcher.watchdog.is_healthy)
    # It has nothing to finish. As a container's first process it would ignore a signal that has no handler.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    tune_collector()
    repeat_forever("dispatch", dispatcher.listen)

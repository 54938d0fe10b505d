"""The worker process."""

from uuid import UUID

from celery import signals

from planeyard_core.garbage import tune_collector
from planeyard_core.logs import configure_logging
from planeyard_core.monitoring import serve_monitoring
from planeyard_core.pki.spare_keys import SPARE_KEYS
from planeyard_core.settings import WorkerSettings
from planeyard_worker.admission.server import AdmissionServer
from planeyard_worker.controllers.registry import CONTROLLERS
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.queue import JOB_QUEUES, PASS_QUEUE, RECONCILE_TASK, create_celery
from planeyard_worker.runtime.runner import Runner

_SPARE_KEYS = 10


def serve(settings: WorkerSettings) -> None:
    configure_logging(settings.log_level)
    context = Context(settings)
    runner = Runner(context, CONTROLLERS)
    # A warm pool gets its members under a lock that claims wait for.
    SPARE_KEYS.keep(_SPARE_KEYS)
    serve_monitoring(settings, context.watchdog.is_healthy)
    if settings.admission_url:
        AdmissionServer(context, settings.admission_url, settings.admission_host or settings.host).start()
    app = create_celery(settings.redis_url.get_secret_value())

    @app.task(name=RECONCILE_TASK)
    def reconcile(subject_id: str) -> None:
        runner.reconcile(UUID(subject_id))

    # A receiver for this signal is what makes Celery leave our logging alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    tune_collector()
    # The pool has threads, since a pass mostly waits, and every call in it has its own deadline.
    app.worker_main(
        [
            "--quiet",
            "worker",
            "--pool=threads",
            f"--concurrency={settings.threads}",
            f"--queues={','.join([PASS_QUEUE, *JOB_QUEUES.values()])}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )

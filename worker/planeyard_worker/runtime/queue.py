"""Sets up Celery for messages that are only hints: PostgreSQL remembers the work, so Redis need not."""

from celery import Celery

from planeyard_core.platform.tables import WorkKind
from planeyard_worker.runtime.broker import broker_settings

RECONCILE_TASK = "planeyard.reconcile"
PASS_QUEUE = "reconcile"
JOB_QUEUES = {
    WorkKind.BACKUP: "backups",
    WorkKind.WORKFLOW: "transfers",
    WorkKind.RELOCATION: "relocations",
    WorkKind.REHEARSAL: "rehearsals",
    WorkKind.WEBHOOK: "webhooks",
    WorkKind.INSPECTION: "inspections",
}


def create_celery(redis_url: str) -> Celery:
    app = Celery("planeyard", set_as_current=False)
    app.conf.update(
        **broker_settings(redis_url),
        task_default_queue=PASS_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app

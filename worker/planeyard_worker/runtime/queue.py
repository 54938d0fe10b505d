"""Sets up Celery for messages that are only hints: PostgreSQL remembers the work, so Redis need not."""

from urllib.parse import parse_qsl, urlencode

from celery import Celery

from planeyard_core.platform.tables import WorkKind

RECONCILE_TASK = "planeyard.reconcile"
PASS_QUEUE = "reconcile"
JOB_QUEUES = {WorkKind.BACKUP: "backups", WorkKind.WORKFLOW: "transfers", WorkKind.WEBHOOK: "webhooks"}


def create_celery(redis_url: str) -> Celery:
    app = Celery("planeyard", broker=_verified(redis_url), set_as_current=False)
    app.conf.update(
        task_default_queue=PASS_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        broker_transport_options={
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
            # The dispatcher repeats a lost message, so Redis need not keep a copy of each that a worker has taken.
            "ack_emulation": False,
        },
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def _verified(redis_url: str) -> str:
    """Turns on certificate checks for Redis over TLS, unless the URL sets them. Celery's default is to skip them."""
    if not redis_url.lower().startswith("rediss:"):
        return redis_url
    base, _, query = redis_url.partition("?")
    return f"{base}?{urlencode({'ssl_cert_reqs': 'required'} | dict(parse_qsl(query)))}"

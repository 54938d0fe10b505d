"""Repeats the dispatcher's jobs for as long as it runs."""

import threading
import time
from collections.abc import Callable

import structlog

log = structlog.get_logger(__name__)


def repeat_in_background(
    name: str, job: Callable[[], None], pause_seconds: float = 0, ended: threading.Event | None = None
) -> None:
    threading.Thread(target=repeat_forever, args=(name, job, pause_seconds, ended), name=name, daemon=True).start()


def repeat_forever(
    name: str, job: Callable[[], None], pause_seconds: float = 0, ended: threading.Event | None = None
) -> None:
    """Retries after any error, since what a job depends on may be down for a while. Only a new cause is logged."""
    last_cause = None
    while not (ended and ended.is_set()):
        try:
            job()
            last_cause = None
            time.sleep(pause_seconds)
        except Exception as error:
            if (cause := f"{type(error).__name__}: {error}") != last_cause:
                log.warning("retrying", job=name, cause=cause)
            last_cause = cause
            time.sleep(1)

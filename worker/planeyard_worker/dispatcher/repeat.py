import time
from collections.abc import Callable

import structlog

log = structlog.get_logger(__name__)


def repeat_forever(name: str, job: Callable[[], None]) -> None:
    """Whatever a job depends on may be down for a while. Only a change of cause is logged."""
    last_cause = None
    while True:
        try:
            job()
            last_cause = None
        except Exception as error:
            if (cause := f"{type(error).__name__}: {error}") != last_cause:
                log.warning("retrying", job=name, cause=cause)
            last_cause = cause
            time.sleep(1)

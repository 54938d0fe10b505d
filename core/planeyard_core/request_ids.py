"""One id follows a request from its route, through its row of work, into the logs of the workers."""

import re
from contextlib import AbstractContextManager
from uuid import uuid4

from structlog.contextvars import bound_contextvars, get_contextvars


def accept_request_id(given: object) -> str:
    """Returns the caller's own id if that is harmless in a log, and otherwise a new one."""
    return given if isinstance(given, str) and re.fullmatch("[-_.:a-zA-Z0-9]{1,64}", given) else uuid4().hex


def serving(request_id: str | None) -> AbstractContextManager[None]:
    return bound_contextvars(**({"request_id": request_id} if request_id else {}))


def current_request_id() -> str | None:
    return get_contextvars().get("request_id")

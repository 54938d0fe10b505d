import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def until(read: Callable[[], T | None], what: str, seconds: float = 90, period: float = 0.2, sparing: bool = True) -> T:
    """The first value of `read` that is true.

    If `sparing`, a costly question, such as one through kubectl, is asked less often. That leaves the processor to
    what is waited for.
    """
    deadline = (asked_at := time.monotonic()) + seconds
    while not (value := read()):
        if (now := time.monotonic()) > deadline:
            raise TimeoutError(f"not within {seconds} s: {what}")
        time.sleep(max(period, min(3 * (now - asked_at), 1)) if sparing else period)
        asked_at = time.monotonic()
    return value

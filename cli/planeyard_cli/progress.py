import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

_console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Shows a spinner on a terminal. Elsewhere it prints a line, which it finishes when the step ends."""
    started = time.monotonic()
    if not _console.is_terminal:
        _console.print(title, end="")
    try:
        with _console.status(title):
            yield
    except BaseException:
        _console.print(f"{title if _console.is_terminal else ''} ... failed")
        raise
    _console.print(f"{title if _console.is_terminal else ''} ... {time.monotonic() - started:.1f} s")

"""Tunes Python's garbage collector for a process that serves for a long time."""

import gc


def tune_collector() -> None:
    """Call this once the process has started."""
    # What exists by now lives for good, and scanning it would stall the process every few seconds.
    gc.freeze()
    # Most of what a request or a pass allocates is freed when it ends, and by default is scanned several times before.
    gc.set_threshold(5000, 4, 10)

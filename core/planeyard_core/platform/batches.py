"""Requests that need the same query at the same moment share it, so many callers cost about as much as one."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")


class Batches(Generic[Item, Result]):
    def __init__(self, run: Callable[[list[Item]], Awaitable[Result]], every_seconds: float = 0) -> None:
        """One batch runs at a time, and they start at least `every_seconds` apart."""
        self._run, self._every_seconds = run, every_seconds
        self._items: set[Item] = set()
        self._next: asyncio.Task[Result] | None = None
        self._lock, self._not_before = asyncio.Lock(), 0.0

    async def join(self, item: Item) -> Result:
        """Returns the result of a batch that starts after this call, and so is never older than the request."""
        self._items.add(item)
        self._next = self._next or asyncio.create_task(self._run_next())
        # A caller that hangs up must not cancel the batch for the others.
        return await asyncio.shield(self._next)

    async def _run_next(self) -> Result:
        async with self._lock:
            await asyncio.sleep(self._not_before - time.monotonic())
            items, self._items, self._next = list(self._items), set(), None
            self._not_before = time.monotonic() + self._every_seconds
            return await self._run(items)

"""Lets a request wait for a worker's result without holding a thread or a connection."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar
from uuid import UUID

import psycopg
import structlog
from sqlalchemy.orm import Session

from planeyard_core.platform.database import Database, notify

T = TypeVar("T")

log = structlog.get_logger(__name__)

_CHANNEL = "planeyard_changes"
# Notifications are lost while the listener reconnects, so waiters also look now and then.
_LOOK_ANYWAY_SECONDS = 2.0


def announce_change(session: Session, subject_id: UUID) -> None:
    notify(session, _CHANNEL, subject_id)


class ChangeFeed:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[str, set[asyncio.Event]] = {}

    async def listen(self) -> None:
        """Wakes the waiters on each notification, until it is cancelled."""
        while True:
            try:
                connecting = psycopg.AsyncConnection.connect(autocommit=True, **self._database.parameters)
                async with await connecting as connection:
                    await connection.execute(f"LISTEN {_CHANNEL}")
                    async for change in connection.notifies():
                        for waiter in self._waiters.get(change.payload, ()):
                            waiter.set()
            except psycopg.Error as error:
                log.warning("not listening for changes", cause=str(error))
                await asyncio.sleep(1)

    async def wait(
        self, subject_id: UUID, seconds: float, read: Callable[[], Awaitable[T]], done: Callable[[T], bool]
    ) -> T:
        """Reads after each change. Returns the first value that is `done`, or the last one read when the time is up."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        changed = asyncio.Event()
        waiters = self._waiters.setdefault(str(subject_id), set())
        waiters.add(changed)
        try:
            while True:
                changed.clear()
                value = await read()
                if done(value) or clock() >= deadline:
                    return value
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), min(deadline - clock(), _LOOK_ANYWAY_SECONDS))
        finally:
            waiters.discard(changed)
            if not waiters:
                del self._waiters[str(subject_id)]

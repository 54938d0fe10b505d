"""Sets up a `psycopg_pool` pool that fails fast, for the reads that run on an event loop.

Left to itself, that pool connects in the background with a growing back-off, and keeps its callers waiting meanwhile.
The API has to answer 503 at once while PostgreSQL is down, and to serve as soon as it is back. So a pool that cannot
connect is closed, which fails its waiters, and the next read opens a new one.
"""

import asyncio
from collections import defaultdict
from contextvars import Context
from select import POLLIN, poll
from typing import Any

import psycopg
from psycopg.types.json import set_json_loads
from psycopg_pool import AsyncConnectionPool
from pydantic_core import from_json

_MAX_CONNECTIONS = 4


class _Connection(psycopg.AsyncConnection):
    """Keeps a cursor for each query. Reusing its adapters saves as much time as the pool costs."""

    cursors: dict[str, psycopg.AsyncCursor]


class AsyncPool:
    """Pools connections for the event loop that made it, and closes when that loop's tasks are cancelled."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._closing = asyncio.Event()
        self._pool = AsyncConnectionPool(
            connection_class=_Connection,
            kwargs=parameters | {"autocommit": True},
            min_size=0,
            max_size=_MAX_CONNECTIONS,
            open=False,
            configure=_configure,
            check=self._check,
            reconnect_timeout=0,
            reconnect_failed=lambda _: self._closing.set(),
        )
        # The empty context keeps the id of the first request out of the pool's log lines.
        self._opening = asyncio.create_task(self._pool.open(), context=Context())
        self._lifetime = asyncio.create_task(self._close_when_done(), context=Context())
        # Callers queue here, since a wait in the pool's own queue costs more.
        self._slots = asyncio.Semaphore(_MAX_CONNECTIONS)

    @property
    def is_closed(self) -> bool:
        return self._closing.is_set()

    async def fetch(self, query: str, parameters: dict[str, object]) -> list[tuple[Any, ...]]:
        if not self._opening.done():
            await asyncio.shield(self._opening)
        async with self._slots:
            # `connection()` would also commit or roll back, which a read in autocommit mode does not need.
            connection = await self._pool.getconn()
            try:
                cursor = await connection.cursors[query].execute(query, parameters, prepare=True)
                return await cursor.fetchall()
            finally:
                await self._pool.putconn(connection)

    async def close(self) -> None:
        self._closing.set()
        await self._lifetime

    async def _close_when_done(self) -> None:
        try:
            await self._closing.wait()
        finally:
            self._closing.set()
            await self._pool.close()

    async def _check(self, connection: psycopg.AsyncConnection) -> None:
        if has_ended(connection):
            await connection.close()
            # The others have probably ended too, and the pool would sleep for seconds between finding them.
            await self._pool.drain()
            raise psycopg.OperationalError("the server has closed the connection")


def has_ended(connection: psycopg.BaseConnection[Any]) -> bool:
    """Returns whether the server has closed an idle connection, which makes it readable. This costs no round trip."""
    if connection.closed:
        return True
    poller = poll()
    poller.register(connection.fileno(), POLLIN)
    return bool(poller.poll(0))


async def _configure(connection: _Connection) -> None:
    connection.cursors = defaultdict(connection.cursor)
    set_json_loads(from_json, connection)

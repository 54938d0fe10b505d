"""Pools the admin connections to one SQL server. Few are open at a time, and one is kept between passes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from planeyard_worker.drivers.admin import RenewLease
from planeyard_worker.drivers.errors import DataStoreError

CONNECT_SECONDS = 3
STATEMENT_SECONDS = 8
MEASURE_SECONDS = 30

REWRITE_SECONDS = 300
_AT_ONCE = 4

Rows = list[tuple[Any, ...]]


class Connection(Protocol):
    def run(self, statement: Any, *parameters: object, seconds: int = STATEMENT_SECONDS) -> Rows: ...

    def close(self) -> None: ...


class Query(Protocol):
    def __call__(self, statement: Any, *parameters: object) -> Rows: ...


def holding(connection: Connection, renew: RenewLease) -> Query:
    def query(statement: Any, *parameters: object) -> Rows:
        renew()
        return connection.run(statement, *parameters)

    return query


class Connections:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._slots = threading.BoundedSemaphore(_AT_ONCE)
        self._idle: list[Connection] = []

    def __del__(self) -> None:
        for connection in self._idle:
            connection.close()

    @contextmanager
    def borrow(self, renew: RenewLease) -> Iterator[Query]:
        renew()
        if not self._slots.acquire(timeout=CONNECT_SECONDS):
            raise DataStoreError("DataStoreBusy", "The server is slow to answer Planeyard's other requests.")
        connection = None
        try:
            connection = self._kept() or self._connect()
            yield holding(connection, renew)
            if not self._idle:
                self._idle.append(connection)
                connection = None
        finally:
            if connection:
                connection.close()
            self._slots.release()

    def _kept(self) -> Connection | None:
        try:
            connection = self._idle.pop()
        except IndexError:
            return None
        try:
            connection.run("SELECT 1", seconds=1)
        except DataStoreError:
            connection.close()
            return None
        return connection


def live_bytes_query(table: str) -> str:
    """Returns the query for the size of the live objects.

    Old versions do not count: a deletion adds one, and so would bring a full tenant nearer to being stopped.
    """
    newest = f"SELECT max(id) AS id FROM {table} GROUP BY name"
    size = "octet_length(name) + coalesce(octet_length(value), 0)"
    return f"SELECT coalesce(sum({size}), 0) FROM {table} JOIN ({newest}) AS newest USING (id) WHERE deleted = 0"

"""Carries requests to an API server, and follows no redirect. Any failure on the way is an UnreachableError."""

import socket
import ssl
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPException

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError

from planeyard_worker.kube.connection import Connection, Request
from planeyard_worker.kube.errors import TimedOutError, UnreachableError


class Transport:
    """Keeps connections open for further requests, and is safe to share between threads."""

    def __init__(self, dial: Callable[[str], socket.socket], login: Callable[[], Mapping[str, str]] = dict) -> None:
        """`dial` connects to the server at a URL, and `login` returns the headers that authenticate a request."""
        self._dial, self._login = dial, login
        self._idle: dict[str, list[Connection]] = defaultdict(list)

    @contextmanager
    def send(self, server: str, requests: Sequence[Request], seconds: float) -> Iterator[Connection]:
        """Sends the requests together, and yields the connection on which their answers arrive."""
        try:
            connection = self._reuse(server) or Connection(server, self._dial(server))
            try:
                connection.send(requests, self._login(), seconds)
                yield connection
            finally:
                if connection.is_idle:
                    self._idle[server].append(connection)
                else:
                    connection.close()
        except (HTTPError, HTTPException, OSError) as error:
            raise _failure(error) from error

    def close(self) -> None:
        for connection in (connection for idle in self._idle.values() for connection in idle):
            connection.close()

    def _reuse(self, server: str) -> Connection | None:
        with suppress(IndexError):
            while (connection := self._idle[server].pop()).was_closed_by_server():
                connection.close()
            return connection
        return None


def _failure(error: Exception) -> UnreachableError:
    """Describes the failure. The library's text has memory addresses, which would change a condition every pass."""
    if isinstance(error, ssl.SSLError):
        return UnreachableError("the TLS handshake failed")
    if isinstance(error, NewConnectionError | ConnectionRefusedError):
        return UnreachableError("the connection was refused")
    if isinstance(error, urllib3.exceptions.TimeoutError | TimeoutError):
        return TimedOutError("it did not answer in time")
    return UnreachableError("the connection broke")

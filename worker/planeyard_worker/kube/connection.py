"""Speaks HTTP/1.1 on one socket.

Requests are most of a worker's load. They cost a third as much here as with urllib3, and several can be sent without
waiting for each answer, which no HTTP client at hand can do.
"""

import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence, Sized
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import httptools
from urllib3.util import wait_for_read

from planeyard_worker.kube.errors import OversizedError, UnreachableError

_CHUNK_BYTES = 64 * 1024
_MOST_HEADER_BYTES = 1024 * 1024
_END = b""


class Request(NamedTuple):
    method: str
    target: str
    headers: Mapping[str, str]
    body: bytes = b""


class _Arrived:
    """Gathers what the parser finds. The two refer to each other, so this must not keep the socket alive."""

    def __init__(self) -> None:
        self.parser = httptools.HttpResponseParser(self)
        self.statuses: deque[int] = deque()
        self.chunks: deque[bytes] = deque()
        self.stays_open = True

    def on_headers_complete(self) -> None:
        if self._is_final():
            self.statuses.append(self.parser.get_status_code())
            self.stays_open = self.parser.should_keep_alive()

    def on_body(self, chunk: bytes) -> None:
        if chunk and self._is_final():
            self.chunks.append(chunk)

    def on_message_complete(self) -> None:
        if self._is_final():
            self.chunks.append(_END)

    def _is_final(self) -> bool:
        return self.parser.get_status_code() >= 200


class Connection:
    """Each answer is read as its status and then its body. A deadline is a value of `time.monotonic`."""

    def __init__(self, server: str, connected: socket.socket) -> None:
        self._url, self._socket = urlsplit(server), connected
        self._arrived = _Arrived()
        self._unread = 0

    def send(self, requests: Sequence[Request], login: Mapping[str, str], seconds: float) -> None:
        self._unread += len(requests)
        self._socket.settimeout(seconds)
        self._socket.sendall(b"".join(self._encode(request, login) for request in requests))

    def read_status(self, deadline: float) -> int:
        if not self._wait_for(self._arrived.statuses, deadline):
            raise ConnectionResetError
        return self._arrived.statuses.popleft()

    def read_body(self, deadline: float) -> Iterator[bytes]:
        while self._wait_for(self._arrived.chunks, deadline):
            if (chunk := self._arrived.chunks.popleft()) == _END:
                self._unread -= 1
                return
            yield chunk
        # Only a server that has announced it may end a body by closing the connection.
        if self._arrived.stays_open:
            raise ConnectionResetError

    @property
    def is_idle(self) -> bool:
        """Says whether the next answer to arrive would be that to the next request."""
        return self._arrived.stays_open and not (self._unread or self._arrived.statuses or self._arrived.chunks)

    def was_closed_by_server(self) -> bool:
        """An idle connection has something to read only if the server has closed it."""
        return wait_for_read(self._socket, timeout=0)

    def close(self) -> None:
        self._socket.close()

    def _encode(self, request: Request, login: Mapping[str, str]) -> bytes:
        # A name in the path can come from a tenant, and must not be able to end the line.
        target = quote(self._url.path + request.target, safe=punctuation)
        headers = {"Host": self._url.netloc, "Content-Length": len(request.body), **login, **request.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{request.method} {target} HTTP/1.1\r\n{lines}\r\n".encode() + request.body

    def _wait_for(self, awaited: Sized, deadline: float) -> bool:
        """Receives until `awaited` has an item. Returns False if the server closes the connection before."""
        received = 0
        while not awaited:
            if received > _MOST_HEADER_BYTES:
                raise OversizedError(f"its headers are over {_MOST_HEADER_BYTES} bytes")
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left)
            if not (data := self._socket.recv(_CHUNK_BYTES)):
                return False
            received += len(data)
            try:
                self._arrived.parser.feed_data(data)
            except (httptools.HttpParserError, httptools.HttpParserUpgrade):
                raise UnreachableError("its answer is not HTTP") from None
        return True

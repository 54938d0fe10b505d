"""Sends several GETs on one connection without waiting for each answer, which no HTTP client at hand can do.

Each patrol lists eleven kinds, and each round trip costs a worker a wake-up and its own system calls.
"""

import socket
import time
from collections.abc import Mapping, Sequence

import httptools

from planeyard_worker.kube.errors import OversizedError, UnreachableError

_CHUNK_BYTES = 64 * 1024


class _Answers:
    """Gathers what the parser finds, as pairs of a status and a body."""

    def __init__(self) -> None:
        self.parser = httptools.HttpResponseParser(self)
        self.complete: list[tuple[int, bytes]] = []
        self._body = bytearray()

    def on_body(self, chunk: bytes) -> None:
        self._body += chunk

    def on_message_complete(self) -> None:
        self.complete.append((self.parser.get_status_code(), bytes(self._body)))
        self._body.clear()


def get_all(
    connection: socket.socket, targets: Sequence[str], headers: Mapping[str, str], seconds: float, most_bytes: int
) -> list[tuple[int, bytes]]:
    """Returns the status and the body of each answer. `seconds` is for all of them, and `most_bytes` for each."""
    deadline, answers, unfinished = time.monotonic() + seconds, _Answers(), 0
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection.sendall("".join(f"GET {target} HTTP/1.1\r\n{lines}\r\n" for target in targets).encode())
    while (count := len(answers.complete)) < len(targets):
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        connection.settimeout(left)
        if not (chunk := connection.recv(_CHUNK_BYTES)):
            raise ConnectionResetError
        try:
            answers.parser.feed_data(chunk)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            raise UnreachableError("its answer is not HTTP") from None
        unfinished = len(chunk) + (unfinished if len(answers.complete) == count else 0)
        if unfinished > most_bytes:
            raise OversizedError(f"its answer is over {most_bytes} bytes")
    return answers.complete[: len(targets)]

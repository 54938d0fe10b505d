"""Generates load with clients that take as little as they can from the cores that they share with the server."""

import asyncio
import itertools
import re
import time
from collections.abc import Awaitable, Callable, Iterator

from google.protobuf.message import Message

Request = Callable[[], Awaitable[object]]

_DATA, _HEADERS, _SETTINGS, _PING, _WINDOW_UPDATE = 0, 1, 4, 6, 8
_END, _ACKNOWLEDGED, _END_HEADERS = 1, 1, 4


class Http:
    def __init__(self, port: int, token: str) -> None:
        self._port = port
        self._headers = f"Host: bench\r\nAuthorization: Bearer {token}\r\n"
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter, float]] = []

    async def call(self, method: str, path: str, body: str = "") -> None:
        # The server closes a connection that has been idle for 5 s.
        while self._idle and time.monotonic() - self._idle[0][2] > 3:
            self._idle.pop(0)[1].close()
        reader, writer = self._idle.pop()[:2] if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(f"{method} {path} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        self._idle.append((reader, writer, time.monotonic()))
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path}: {answer!r}")


class Grpc:
    """Speaks just enough HTTP/2 for one call at a time on a connection, since Python's own client is costly."""

    def __init__(self, port: int, token: str, method: str) -> None:
        self._port = port
        pseudo = {":method": "POST", ":scheme": "http", ":path": method, ":authority": "bench"}
        headers = pseudo | {"content-type": "application/grpc", "te": "trailers", "authorization": f"Bearer {token}"}
        literals = (f"\0{chr(len(name))}{name}{chr(len(value))}{value}" for name, value in headers.items())
        self._headers = "".join(literals).encode()
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter, Iterator[int]]] = []

    async def call(self, request: Message) -> None:
        reader, writer, streams = connection = self._idle.pop() if self._idle else await self._connect()
        stream, body, answered = (
            next(streams),
            b"\0" + request.ByteSize().to_bytes(4) + request.SerializeToString(),
            False,
        )
        writer.write(_frame(_HEADERS, _END_HEADERS, stream, self._headers) + _frame(_DATA, _END, stream, body))
        while True:
            head = await reader.readexactly(9)
            kind, flags, payload = head[3], head[4], await reader.readexactly(int.from_bytes(head[:3]))
            answered |= kind == _DATA
            if kind in (_SETTINGS, _PING) and not flags:
                writer.write(_frame(kind, _ACKNOWLEDGED, 0, payload if kind == _PING else b""))
            if kind == _HEADERS and flags & _END:
                break
        self._idle.append(connection)
        if not answered:
            raise RuntimeError(f"the call was refused: {payload!r}")

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter, Iterator[int]]:
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + _frame(_SETTINGS, 0, 0, b""))
        writer.write(_frame(_WINDOW_UPDATE, 0, 0, (2**30).to_bytes(4)))
        return reader, writer, itertools.count(1, 2)


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


async def most_a_second(request: Request, seconds: float, clients: int = 8) -> float:
    async def repeat(end: float) -> int:
        count = 0
        while time.monotonic() < end:
            await request()
            count += 1
        return count

    return sum(await asyncio.gather(*(repeat(time.monotonic() + seconds) for _ in range(clients)))) / seconds


async def latencies(schedule: list[tuple[str, Request]], rate: int) -> dict[str, list[float]]:
    """Sends each request on time, whatever became of the earlier ones, and times it from when it was due."""
    found: dict[str, list[float]] = {name: [] for name, _ in schedule}

    async def timed(name: str, request: Request, due: float) -> None:
        await request()
        found[name].append(time.monotonic() - due)

    started = time.monotonic()
    async with asyncio.TaskGroup() as group:
        for number, (name, request) in enumerate(schedule):
            await asyncio.sleep((due := started + number / rate) - time.monotonic())
            group.create_task(timed(name, request, due))
    return found

"""Clients that take as little as they can from the cores that they share with the server."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

Request = Callable[[], Awaitable[object]]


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


async def most_a_second(request: Request, seconds: float, clients: int = 8) -> float:
    async def repeat(end: float) -> int:
        count = 0
        while time.monotonic() < end:
            await request()
            count += 1
        return count

    return sum(await asyncio.gather(*(repeat(time.monotonic() + seconds) for _ in range(clients)))) / seconds


async def latencies(schedule: list[tuple[str, Request]], rate: int) -> dict[str, list[float]]:
    """Each is sent on time whatever became of the earlier ones, and timed from when it was due."""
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

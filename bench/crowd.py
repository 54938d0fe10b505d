"""Measures how a burst of streams and long polls, or a flood of wrong keys, slows another caller's GET."""

import asyncio
import secrets
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial

from bench.copies import make_original
from bench.load import Http, Request
from bench.targets import at_most
from planeyard_core.events.service import MAX_STREAMS
from tests.support.sandbox.installation import throwaway_installation

BURST, FLOOD_CONNECTIONS, FLOOD_SECONDS, ROUNDS = 400, 50, 3, 5
_POLL_SECONDS = 4
_PACES = {"flat out": 0.0, "at 1,000 a second": FLOOD_CONNECTIONS / 1000}


def head(path: str, token: str, accept: str = "*/*") -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\nAccept: {accept}\r\n\r\n".encode()


async def latencies_during(load: Awaitable[object], get: Request) -> list[float]:
    loading, found = asyncio.ensure_future(load), []
    while not loading.done():
        started = time.monotonic()
        await get()
        found.append(time.monotonic() - started)
        await asyncio.sleep(0.005)
    await loading
    return found


async def burst(port: int, requests: list[bytes], statuses: list[int]) -> None:
    """Sends each request on a connection of its own. All stay open until the last answer has begun."""

    async def send(request: bytes) -> asyncio.StreamWriter:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request)
        statuses.append(int((await reader.readline()).split()[1]))
        return writer

    for writer in await asyncio.gather(*map(send, requests)):
        writer.close()


async def flood(port: int, request: Callable[[], bytes], period: float) -> None:
    """Each connection sends once in `period`, or as soon as it has its answer if that takes longer."""

    async def repeat(end: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.monotonic() < end:
            due = time.monotonic() + period
            writer.write(request())
            await reader.readuntil(b"\r\n\r\n")
            await reader.readuntil(b"}")
            await asyncio.sleep(due - time.monotonic())
        writer.close()

    await asyncio.gather(*(repeat(time.monotonic() + FLOOD_SECONDS) for _ in range(FLOOD_CONNECTIONS)))


async def measure(port: int, get: Request, keys: list[str], tenant: str, operation: str) -> bool:
    def each(path: str, accept: str = "*/*") -> list[bytes]:
        return [head(path, keys[number % len(keys)], accept) for number in range(BURST)]

    streams = each("/events?cursor=now", "text/event-stream")
    polls = each(f"/operations/{operation}?wait={_POLL_SECONDS}")
    bursts = {
        "plain GETs": each(f"/tenants/{tenant}"),
        "event streams": streams,
        "long polls and streams": [*polls[: BURST // 2], *streams[: BURST // 2]],
    }
    floods = {
        f"{kind} {pace}": partial(flood, port, request, period)
        for pace, period in _PACES.items()
        for kind, request in (
            ("/healthz", lambda: head("/healthz", "none")),
            ("wrong keys", lambda: head(f"/tenants/{tenant}", secrets.token_hex(24))),
        )
    }
    statuses: list[int] = []
    rounds: dict[str, list[float]] = {name: [] for name in bursts | floods}
    for _ in range(ROUNDS):
        for name, requests in bursts.items():
            rounds[name].append(max(await latencies_during(burst(port, requests, statuses), get)))
            # The server learns of a closed stream a moment later, and counts it until then.
            await asyncio.sleep(1)
        for name, start in floods.items():
            rounds[name].append(statistics.mean(await latencies_during(start(), get)))
    found = {name: statistics.median(values) for name, values in rounds.items()}
    for name, seconds in found.items():
        print(f"beside {name}: {'the slowest' if name in bursts else 'the mean'} GET took {1000 * seconds:.1f} ms")
    return all(
        [
            at_most("requests of the bursts that were refused", sum(status != 200 for status in statuses), 0),
            *(at_most(f"{name} against plain GETs", found[name] / found["plain GETs"], 1) for name in list(bursts)[1:]),
            *(
                at_most(
                    f"wrong keys against /healthz, {pace}", found[f"wrong keys {pace}"] / found[f"/healthz {pace}"], 1.5
                )
                for pace in _PACES
            ),
        ]
    )


def main() -> bool:
    with throwaway_installation("bench") as installation:
        api, tenant, port = installation.api, make_original(installation), installation.sandbox.state.http_port
        # No worker runs, so this operation does not end.
        operation = api.create("waited-for")["operation"]["id"]
        own, *keys = (api.with_key("admin", requestsPerMinute=100_000).token for _ in range(1 + BURST // MAX_STREAMS))
        get = partial(Http(port, own).call, "GET", f"/tenants/{tenant}")
        return asyncio.run(measure(port, get, keys, tenant, operation))


if __name__ == "__main__":
    sys.exit(not main())

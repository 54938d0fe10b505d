"""Measures the API over 10,000 and 100,000 stored copies of a Ready tenant, with no worker."""

import asyncio
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx

from bench.copies import FEW, MANY, make_original, store_copies, tenant_copies
from bench.load import Grpc, Http, Request, latencies, most_a_second
from bench.targets import at_least, at_most
from planeyard.v1.tenants_pb2 import GetTenantRequest
from planeyard_sandbox.lifecycle import free_port
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.waiting import until

PROJECTS = 100
RATE, MIXED_SECONDS, FLAT_OUT_SECONDS, ROUNDS = 200, 10, 3, 5


async def mixed_p99(port: int, token: str, ids: list[str]) -> dict[str, float]:
    """Returns the median of the rounds' p99, in ms.

    Of every 40 requests, 38 get a tenant, one lists 20 and one creates.
    """
    http = Http(port, token)
    requests: dict[str, Request] = {
        "get": lambda: http.call("GET", f"/tenants/{random.choice(ids)}"),
        "page": lambda: http.call("GET", f"/tenants?phase=Ready&pageSize=20&project=p{random.randrange(PROJECTS)}"),
        "create": lambda: http.call("POST", "/tenants", f'{{"name": "t{uuid4().hex}"}}'),
    }
    forty = [(name, requests[name]) for name in (*["get"] * 19, "page", *["get"] * 19, "create")]
    await latencies(forty * 5, RATE // 2)
    rounds = [await latencies(forty * (RATE * MIXED_SECONDS // 40), RATE) for _ in range(ROUNDS)]
    return {
        name: 1000 * statistics.median(statistics.quantiles(one[name], n=100, method="inclusive")[-1] for one in rounds)
        for name in requests
    }


@contextmanager
def bare_route(installation: Installation, path: str) -> Iterator[int]:
    port = free_port()
    settings = {"PLANEYARD_DATABASE_URL": installation.sandbox.database_url(), "PLANEYARD_HTTP_PORT": str(port)}

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False).is_success
        return False

    # It gets a session of its own, as the sandbox has, so that the kernel shares the cores out alike.
    with subprocess.Popen(
        [sys.executable, "-m", "bench.bare_route"], env=os.environ | settings, start_new_session=True
    ) as process:
        try:
            until(answers, "the bare route answers")
            yield port
        finally:
            process.terminate()


async def gets_a_second(installation: Installation, bare_port: int, token: str, ids: list[str]) -> dict[str, float]:
    bare, rest = Http(bare_port, token), Http(installation.sandbox.state.http_port, token)
    rpc = Grpc(installation.sandbox.state.grpc_port, token, "/planeyard.v1.TenantService/GetTenant")
    requests: dict[str, Request] = {
        "bare": lambda: bare.call("GET", f"/tenants/{random.choice(ids)}"),
        "REST": lambda: rest.call("GET", f"/tenants/{random.choice(ids)}"),
        "gRPC": lambda: rpc.call(GetTenantRequest(id=random.choice(ids))),
    }
    rounds = [
        {name: await most_a_second(one, FLAT_OUT_SECONDS) for name, one in requests.items()} for _ in range(ROUNDS)
    ]
    return {name: statistics.median(one[name] for one in rounds) for name in requests}


def main() -> None:
    p99 = {}
    with throwaway_installation("stored") as installation:
        original, port = make_original(installation), installation.sandbox.state.http_port
        for number in range(PROJECTS):
            installation.api.make("projects", name=f"p{number}")
        token = installation.api.with_key("admin", requestsPerMinute=1_000_000).token
        for numbers in (range(FEW), range(FEW, MANY)):
            store_copies(installation.sql, tenant_copies(PROJECTS), original, numbers)
            for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
                installation.sql(statement)
            ids = [row[0] for row in installation.sql("SELECT id::text FROM tenants")]
            print(f"{numbers.stop} stored")
            p99[numbers.stop] = asyncio.run(mixed_p99(port, token, ids))
            print("  p99:", ", ".join(f"{name} {ms:.1f} ms" for name, ms in p99[numbers.stop].items()), flush=True)
        with bare_route(installation, f"/tenants/{original}") as bare_port:
            rates = asyncio.run(gets_a_second(installation, bare_port, token, ids))
    print("gets a second:", ", ".join(f"{name} {rate:.0f}" for name, rate in rates.items()))
    met = [
        at_least("REST against bare", rates["REST"] / rates["bare"], 0.5),
        at_least("gRPC against REST", rates["gRPC"] / rates["REST"], 0.9),
        *(at_most(f"p99 of {name}, {MANY} against {FEW}", p99[MANY][name] / ms, 1.5) for name, ms in p99[FEW].items()),
        # A server that falls behind has a p99 that grows with the length of the run, and ratios that mean nothing.
        at_most("the worst p99, in seconds", max(max(one.values()) for one in p99.values()) / 1000, 1),
    ]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

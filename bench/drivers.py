"""Compares the drivers: time to Ready, write latency, and errors under concurrent writers with watches."""

import json
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx

from tests.support.clients.rest import Json
from tests.support.sandbox.installation import Installation, throwaway_installation

STORES = ("etcd", "etcd36", "postgresql", "mysql", "nats", "sqlite")
RUNS = 5
WRITERS = 8
WRITES_EACH = 100
MAX_RATIO = 1.3

_CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
_VALUE = "x" * 1024


@dataclass
class Result:
    seconds_to_ready: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)
    writes_a_second: float = 0
    errors: int = 0


def write(client: httpx.Client, name: str, label: str) -> bool:
    body = {"metadata": {"name": name, "labels": {"writer": label}}, "data": {"value": _VALUE}}
    try:
        return client.post(_CONFIG_MAPS, json=body).is_success
    except httpx.TransportError:
        return False


def write_under_watch(client: httpx.Client, writer: str, since: str) -> int:
    """Returns the number of failed writes, and of events that the writer's watch misses or gets out of order."""
    names = [f"{writer}-{number}" for number in range(WRITES_EACH)]
    query = {"watch": "true", "resourceVersion": since, "labelSelector": f"writer={writer}", "timeoutSeconds": "120"}
    with client.stream("GET", _CONFIG_MAPS, params=query) as events:
        written = [name for name in names if write(client, name, writer)]
        lines = events.iter_lines()
        seen = [json.loads(next(lines, "{}")).get("object", {}).get("metadata", {}).get("name") for _ in written]
    return len(names) - len(written) + sum(a != b for a, b in zip(written, seen, strict=True))


def measure_writes(installation: Installation, tenant: Json, result: Result) -> None:
    kubeconfig = installation.api.credential(tenant)["kubeconfig"]
    clients = [installation.client_with(kubeconfig, impatient=False) for _ in range(WRITERS)]
    since = clients[0].get(_CONFIG_MAPS).json()["metadata"]["resourceVersion"]
    started = time.monotonic()
    with ThreadPoolExecutor(WRITERS) as pool:
        result.errors += sum(pool.map(lambda n: write_under_watch(clients[n], f"w{n}", since), range(WRITERS)))
    result.writes_a_second = WRITERS * WRITES_EACH / (time.monotonic() - started)
    for number in range(300):
        started = time.monotonic()
        result.errors += not write(clients[0], f"alone-{number}", "alone")
        result.latencies.append(time.monotonic() - started)
    for client in clients:
        client.close()


def main() -> None:
    results = {name: Result() for name in STORES}
    with throwaway_installation("drivers") as installation:
        for name in STORES:
            installation.store(name)
        # The stores alternate, so that a slow minute of the machine falls on all alike.
        for number in range(1, RUNS + 1):
            for name, result in results.items():
                started = time.monotonic()
                tenant = installation.api.settle(installation.api.create(f"{name}-{number}", spec={"dataStore": name}))
                result.seconds_to_ready.append(time.monotonic() - started)
                if number == RUNS:
                    measure_writes(installation, tenant, result)
                installation.api.succeed(installation.api.erase(tenant))

    base, missed = statistics.median(results["etcd"].seconds_to_ready), False
    print(f"{os.cpu_count()} cores\nstore       Ready s  / etcd  p50 ms  p99 ms  writes/s  errors  each run")
    for name, result in results.items():
        ready, centiles = statistics.median(result.seconds_to_ready), statistics.quantiles(result.latencies, n=100)
        figures = f"{centiles[49] * 1000:6.1f}  {centiles[98] * 1000:6.1f}  {result.writes_a_second:8.0f}"
        runs = " ".join(f"{seconds:.1f}" for seconds in result.seconds_to_ready)
        print(f"{name:10}  {ready:7.2f}  {ready / base:6.2f}  {figures}  {result.errors:6}  {runs}")
        missed |= bool(result.errors) or (not name.startswith("etcd") and ready / base > MAX_RATIO)
    if missed:
        sys.exit(f"A target was missed: no errors, and Ready on kine in at most {MAX_RATIO} times etcd's time.")


if __name__ == "__main__":
    main()

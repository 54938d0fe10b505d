"""Measures what the default audit log costs a tenant's rate of writes."""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from bench.drivers import WRITERS, write
from bench.targets import at_most
from tests.support.clients.rest import expect
from tests.support.sandbox.installation import throwaway_installation

ROUNDS, WRITES_EACH = 21, 100
LEVELS = ("None", "Metadata")


def writes_a_second(clients: list[httpx.Client], label: str) -> float:
    def write_all(number: int) -> bool:
        return all(write(clients[number], f"{label}-{number}-{one}", label) for one in range(WRITES_EACH))

    started = time.monotonic()
    with ThreadPoolExecutor(WRITERS) as pool:
        if not all(pool.map(write_all, range(WRITERS))):
            sys.exit("A write has failed.")
    return WRITERS * WRITES_EACH / (time.monotonic() - started)


def main() -> bool:
    with throwaway_installation("audit") as installation:
        api, clients, rates = installation.api, {}, {level: list[float]() for level in LEVELS}
        for level in LEVELS:
            tenant = api.settle(api.create(level.lower(), spec={"audit": {"level": level}}))
            kubeconfig = api.credential(tenant)["kubeconfig"]
            clients[level] = [installation.client_with(kubeconfig, impatient=False) for _ in range(WRITERS)]
        # The two take turns at going first, so that a slow minute of the machine falls on both alike.
        for number in range(ROUNDS):
            for level in LEVELS[:: 1 if number % 2 else -1]:
                rates[level].append(writes_a_second(clients[level], f"r{number}"))
        started = time.monotonic()
        logged = expect(
            api.get(f"/tenants/{tenant['id']}/logs", params={"component": "audit", "search": "create configmaps"}), 200
        )
        print(f"a search of the audit log: {time.monotonic() - started:.2f} s")
    if not logged["items"]:
        sys.exit("The writes are not in the audit log.")
    for level, found in rates.items():
        print(f"{level}: {statistics.median(found):.0f} writes a second, from {min(found):.0f} to {max(found):.0f}")
    ratios = [audited / plain for plain, audited in zip(*rates.values(), strict=True)]
    return at_most("share of the rate that auditing costs", 1 - statistics.median(ratios), 0.1)


if __name__ == "__main__":
    sys.exit(not main())

"""Measures maintenance: the time of an upgrade and of waking, a move's pause, and a worker's memory in a backup."""

import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

from tests.support.clients.rest import Json
from tests.support.load.config_maps import CONFIG_MAPS
from tests.support.load.writer import writing
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.waiting import until

RUNS = 5
OLD, NEW = "v1.33.4", "v1.34.3"
HOPS = ("etcd", "postgresql", "mysql", "etcd")
MOVED_OBJECTS, MOST_OBJECTS = 10_000, 100_000
MAX_UPGRADE_RATIO, MAX_PAUSE_SECONDS, MAX_MEMORY_RATIO = 1.5, 20, 1.15

_WRITERS = 8


def timed(installation: Installation, start: Callable[[], Json]) -> tuple[Json, float]:
    began = time.monotonic()
    tenant = installation.api.settle(start())
    return tenant, time.monotonic() - began


def wait_until_settled(installation: Installation, tenant: Json) -> None:
    """Waits out a new controller manager's busy first seconds, in which it would slow the pod that is timed."""
    inside = installation.inside(tenant)
    until(lambda: inside.items("pods", "--namespace=kube-system"), "its controllers have made CoreDNS's pods")


def upgrades(installation: Installation) -> bool:
    api = installation.api
    installation.add_version(OLD[1:])
    seconds: dict[str, list[float]] = {"new": [], "upgrade": [], "wake": []}
    for number in range(RUNS):
        new, taken = timed(installation, partial(api.create, f"new-{number}"))
        seconds["new"].append(taken)
        api.succeed(api.erase(new))
        old = api.settle(api.create(f"old-{number}", spec={"kubernetes": {"version": OLD}}))
        wait_until_settled(installation, old)
        seconds["upgrade"].append(
            timed(installation, partial(api.change, old, spec={"kubernetes": {"version": NEW}}))[1]
        )
        api.succeed(api.act(old, "sleep"))
        seconds["wake"].append(timed(installation, partial(api.act, old, "wake"))[1])
        api.succeed(api.erase(old))
    for name, runs in seconds.items():
        print(f"{name:8} {statistics.median(runs):5.2f} s   {' '.join(f'{run:.1f}' for run in runs)}")
    ratio = statistics.median(seconds["upgrade"]) / statistics.median(seconds["new"])
    print(f"upgrade / new: {ratio:.2f}", flush=True)
    return ratio <= MAX_UPGRADE_RATIO


def fill(installation: Installation, tenant: Json, numbers: range) -> None:
    """Writes ConfigMaps of 1 KiB that compress no better than a certificate."""

    def write(share: int) -> None:
        with installation.client(tenant) as client:
            for number in numbers[share::_WRITERS]:
                body = {"metadata": {"name": f"filler-{number}"}, "data": {"value": os.urandom(512).hex()}}
                client.post(CONFIG_MAPS, json=body).raise_for_status()

    with ThreadPoolExecutor(_WRITERS) as pool:
        list(pool.map(write, range(_WRITERS)))


def moves(installation: Installation, tenant: Json) -> bool:
    api, pauses = installation.api, []
    with writing(installation.client_with(api.credential(tenant)["kubeconfig"])) as writer:
        for source, target in pairwise(HOPS):
            writer.longest_gap = 0
            _, taken = timed(
                installation, partial(api.change, tenant, spec={"dataStore": target}, acceptClientRestart=True)
            )
            writer.wait_for_a_write()
            pauses.append(writer.longest_gap)
            print(f"{source} to {target}: writes paused {pauses[-1]:.1f} s, operation {taken:.1f} s", flush=True)
    print(f"acknowledged {len(writer.acknowledged)}, lost {len(lost := writer.missing())}")
    return max(pauses) <= MAX_PAUSE_SECONDS and not lost


def worker_peak_mib(installation: Installation) -> float:
    """Returns the peak of the worker's resident memory since it started."""
    status = Path(f"/proc/{installation.pid_of('worker')}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def backup_peaks(installation: Installation, tenant: Json) -> dict[str, float]:
    """Returns the worker's peak memory for a backup on each store.

    The tenant sleeps, so that no measurement of its storage is mistaken for the backup.
    """
    api, peaks = installation.api, {}
    api.succeed(api.act(tenant, "sleep"))
    for source, target in pairwise(HOPS):
        installation.restart("worker")
        installation.make_passes(tenant, 1)
        idle, began = worker_peak_mib(installation), time.monotonic()
        backup = api.back_up(tenant)
        peaks[source], taken = worker_peak_mib(installation), time.monotonic() - began
        figures = (
            f"{backup['sizeBytes'] / 2**20:.0f} MiB in {taken:.1f} s, worker {idle:.0f} to {peaks[source]:.0f} MiB"
        )
        print(f"backup of {backup['objects']} objects on {source}: {figures}", flush=True)
        api.succeed(api.change(tenant, spec={"dataStore": target}, acceptClientRestart=True))
    return peaks


def main() -> None:
    print(f"{os.cpu_count()} cores")
    with throwaway_installation("maintenance") as installation:
        api, met = installation.api, [upgrades(installation)]
        for name in HOPS:
            installation.store(name)
        tenant = api.settle(api.create("large"))
        fill(installation, tenant, range(MOVED_OBJECTS))
        met.append(moves(installation, tenant))
        few = backup_peaks(installation, tenant)
        api.succeed(api.act(tenant, "wake"))
        fill(installation, tenant, range(MOVED_OBJECTS, MOST_OBJECTS))
        many = backup_peaks(installation, tenant)
        met += (many[name] / few[name] <= MAX_MEMORY_RATIO for name in few)
    if not all(met):
        sys.exit(
            f"A target was missed: an upgrade in {MAX_UPGRADE_RATIO} times a new tenant's time, a pause of "
            f"{MAX_PAUSE_SECONDS} s with no write lost, and {MAX_MEMORY_RATIO} times the memory for a larger backup."
        )


if __name__ == "__main__":
    main()

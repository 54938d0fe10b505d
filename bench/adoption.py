"""Adopts a hundred tenants without pods, and compares that with creating as many in the same layout of namespaces.

The layout matters, since the cluster reads a whole namespace to list one tenant's Secrets.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.targets import at_most
from planeyard_sandbox.daemons import planeyard_environment
from tests.support.kamaji.operator import installed_kamaji
from tests.support.kamaji.tenant import KamajiTenant
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.specs import ASLEEP, resource
from tests.support.waiting import until

TENANTS = 100


def wait_for_sleepers(installation: Installation, count: int) -> None:
    asleep = "SELECT count(*) FROM control_planes WHERE phase = 'Sleeping'"
    until(lambda: installation.sql(asleep) == [(count,)], "all sleep", seconds=600, period=0.1)


def adopt(installation: Installation, namespaces: int) -> float:
    with installed_kamaji(installation) as kamaji:
        kamaji.add_datastore("default", installation.store("etcd"))
        names = [f"theirs-{number}" for number in range(namespaces)]
        installation.kubectl.apply(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": n}} for n in names))
        for number in range(TENANTS):
            KamajiTenant(kamaji, names[number % namespaces], f"adopted-{number}", ASLEEP)
        kamaji.stop()
        command = [
            sys.executable,
            "-m",
            "planeyard_cli",
            "admin",
            "adopt",
            f"--kubeconfig={installation.sandbox.kubeconfig}",
        ]
        started = time.monotonic()
        subprocess.run(command, env=planeyard_environment(installation.sandbox), check=True, capture_output=True)
        wait_for_sleepers(installation, TENANTS)
        return time.monotonic() - started


def create_by_kubectl(installation: Installation) -> float:
    installation.kubectl("create", "namespace", "ours")
    started = time.monotonic()
    installation.within("ours").apply(*(resource(f"applied-{number}", ASLEEP) for number in range(TENANTS)))
    wait_for_sleepers(installation, TENANTS)
    return time.monotonic() - started


def create_by_api(installation: Installation) -> float:
    installation.stock_keys(TENANTS)
    started = time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: installation.api.create(f"made-{number}", spec=ASLEEP), range(TENANTS)))
    wait_for_sleepers(installation, TENANTS)
    return time.monotonic() - started


def seconds_of(way: Callable[[Installation], float]) -> float:
    with throwaway_installation("adoption") as installation:
        return way(installation)


def main() -> None:
    met = []
    for layout, namespaces, create in (
        ("a namespace each", TENANTS, create_by_api),
        ("one namespace", 1, create_by_kubectl),
    ):
        adopted, created = seconds_of(partial(adopt, namespaces=namespaces)), seconds_of(create)
        print(f"{layout}: adopted in {adopted:.1f} s, created in {created:.1f} s", flush=True)
        met.append(at_most(f"adoption against creation, {layout}", adopted / created, 1))
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

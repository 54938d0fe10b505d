"""Adopts a hundred tenants without pods, and compares that with creating as many."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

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


def adopt(installation: Installation) -> float:
    with installed_kamaji(installation) as kamaji:
        kamaji.add_datastore("default", installation.store("etcd"))
        installation.kubectl("create", "namespace", "theirs")
        for number in range(TENANTS):
            KamajiTenant(kamaji, "theirs", f"adopted-{number}", ASLEEP)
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


def main() -> None:
    seconds = {}
    for way in (adopt, create_by_kubectl, create_by_api):
        with throwaway_installation("adoption") as installation:
            seconds[way] = way(installation)
        print(f"{way.__name__}: {seconds[way]:.1f} s", flush=True)
    fastest = min(seconds[create_by_kubectl], seconds[create_by_api])
    sys.exit(0 if at_most("Adoption against the faster way to create", seconds[adopt] / fastest, 1) else 1)


if __name__ == "__main__":
    main()

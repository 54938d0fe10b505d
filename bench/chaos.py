"""Injects seventy faults on two clusters, under requests and rollouts. Then freezes a datastore, which never answers.

Usage: python -m bench.chaos [SEED]
"""

import signal
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.fleet import deployments_written
from bench.targets import at_least, at_most
from planeyard_core.platform.database import utc_now
from tests.support.clients.rest import Json, condition
from tests.support.sandbox.chaos import FAULTS, run_chaos
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.specs import deployment
from tests.support.waiting import until

ROUNDS, TENANTS, SILENT, PASSES = 5, 200, 20, 1000


def faults(installation: Installation, seed: int) -> list[bool]:
    outcome = run_chaos(installation, seed, ROUNDS)
    print(f"seed {seed}: {outcome.requests} requests accepted, {outcome.writes} writes to the running tenant")
    print(f"{outcome.claims} tenants were served warm, and {outcome.rollouts} rollouts completed")
    print(f"the cluster's own controllers were back {outcome.seconds_to_controllers:.1f} s after the last fault")
    print(f"all had settled {outcome.seconds_to_settle:.1f} s after it")
    print(*outcome.breaches, sep="\n", end="")
    return [
        at_least("faults", ROUNDS * len(FAULTS), 50),
        at_least("claims", outcome.claims, 2),
        at_least("rollouts", outcome.rollouts, 3),
        at_most("breaches", len(outcome.breaches), 0),
        at_most("seconds to settle after them", outcome.seconds_to_settle - outcome.seconds_to_controllers, 15),
    ]


def silent_datastore(installation: Installation) -> list[bool]:
    """Measures the cost of a frozen datastore to other tenants. The kernel goes on accepting connections for it."""
    api, store = installation.api, installation.store("etcd36")

    def create(name: str, datastore: str = "etcd") -> Json:
        return api.create(name, spec=deployment(replicas=0) | {"dataStore": datastore})

    def pass_over_all() -> None:
        installation.sql("UPDATE work SET due_at = now() WHERE kind = 'tenant'")
        busy = (
            "SELECT 1 FROM work WHERE kind = 'tenant' AND attempts = 0 AND (due_at <= now() OR lease_until IS NOT NULL)"
        )
        until(lambda: not installation.sql(busy), "every tenant has had a pass", seconds=600, period=1)

    def seconds_for_new(name: str) -> float:
        seconds = []
        for number in range(11):
            asked = utc_now()
            api.succeed(create(f"{name}-{number}"))
            seconds.append((deployments_written(installation)[f"{name}-{number}"] - asked).total_seconds())
        return statistics.median(seconds)

    def descriptors() -> int:
        return len(list(Path(f"/proc/{installation.pid_of('worker')}/fd").iterdir()))

    with ThreadPoolExecutor(4) as pool:
        tenants = list(pool.map(lambda n: create(f"t{n}", store.name if n < SILENT else "etcd"), range(TENANTS)))
    pass_over_all()
    usual = seconds_for_new("usual")
    installation.control.send(store.daemon, signal.SIGSTOP)
    pass_over_all()
    stores = {condition(api.read(tenant), "DataStoreReady")["reason"] for tenant in tenants[:SILENT]}
    beside_silence, before = seconds_for_new("beside"), descriptors()
    for _ in range(PASSES // TENANTS):
        pass_over_all()
    print(f"{SILENT} of {TENANTS} tenants say {', '.join(stores)}")
    print(f"a new Deployment: {usual:.2f} s before, {beside_silence:.2f} s now; {before} descriptors")
    return [
        stores == {"DataStoreUnreachable"},
        at_most("a new tenant, against before", beside_silence / usual, 1.5),
        at_most(f"descriptors gained in {PASSES} passes", descriptors() - before, 10),
    ]


def main(seed: int) -> None:
    with throwaway_installation("chaos") as installation:
        met = faults(installation, seed)
    with throwaway_installation("chaos") as installation:
        met += silent_datastore(installation)
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)

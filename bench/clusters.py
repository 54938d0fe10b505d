"""Measures what a further cluster costs while it is idle, and what a frozen one costs the tenants of the other."""

import signal
import statistics
import sys
import time
from itertools import permutations
from uuid import uuid4

from bench.fleet import deployments_written, memory_mib
from bench.targets import at_most
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.supervisor.control import cluster_control
from tests.support.sandbox.handles import ClusterHandles
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.specs import ASLEEP
from tests.support.waiting import until

TENANTS, SAMPLES = 200, 41
SETTLE_SECONDS = 60
_BUSY = "SELECT 1 FROM work WHERE due_at <= now() OR lease_until IS NOT NULL LIMIT 1"


def idle_mib(installation: Installation) -> float:
    """A tenant that comes and goes opens each connection that a cluster can have."""
    for cluster in installation.api.get("/clusters").json()["items"]:
        installation.erase(
            [installation.api.settle(installation.api.create("guest", cluster=cluster["name"], spec=ASLEEP))]
        )
        until(lambda: not installation.api.tenants(), "it has gone")
    time.sleep(SETTLE_SECONDS)
    return memory_mib(installation, PLANEYARD_PROCESSES)


def seconds_for_new(installation: Installation, cluster: str, audit: ClusterHandles) -> float:
    """Returns the median time from a request to its Deployment."""
    asked = {}
    for _ in range(SAMPLES):
        asked[name := f"t{uuid4().hex[:8]}"] = utc_now()
        installation.api.succeed(installation.api.create(name, cluster=cluster, spec=ASLEEP))
    written = deployments_written(audit)
    return statistics.median((written[name] - at).total_seconds() for name, at in asked.items())


def beside_frozen(installation: Installation, places: dict[str, Sandbox], frozen: str, other: str) -> float:
    """The frozen cluster's tenants are of the same project, and all are due, so they want every slot."""

    def usual() -> float:
        until(lambda: not installation.sql(_BUSY), "all is quiet", seconds=600, period=1)
        return seconds_for_new(installation, other, audit)

    audit, control = ClusterHandles(places[other], installation.scratch), cluster_control(places[frozen])
    before = usual()
    control.send("kube-apiserver", signal.SIGSTOP)
    installation.sql("UPDATE work SET due_at = now() FROM clusters c WHERE c.id = cluster_id AND name = %s", frozen)
    during = seconds_for_new(installation, other, audit)
    control.send("kube-apiserver", signal.SIGCONT)
    until(lambda: installation.api.get(f"/clusters/{frozen}").json()["status"]["ready"], "it is back")
    until(lambda: not installation.sql("SELECT 1 FROM work WHERE attempts > 0"), "it has recovered", 600, period=1)
    after = usual()
    print(f"a tenant on {other}: {before:.3f} s before, {during:.3f} s with {frozen} frozen, {after:.3f} s after")
    return during / statistics.mean((before, after))


def main() -> None:
    with throwaway_installation("clusters") as installation:
        alone = idle_mib(installation)
        installation.add_cluster("second")
        with_second = idle_mib(installation)
        print(f"{alone:.1f} MiB with one cluster, {with_second:.1f} MiB with two", flush=True)
        places = {"local": installation.sandbox, "second": installation.place_of("second")}
        for number in range(TENANTS):
            for name in places:
                installation.api.create(f"{name}-{number}", cluster=name, spec=ASLEEP)
        met = [at_most("MiB of an idle cluster", with_second - alone, 10)]
        for frozen, other in permutations(places):
            met.append(at_most(f"with {frozen} frozen", beside_frozen(installation, places, frozen, other), 1.25))
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

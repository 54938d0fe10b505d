"""Measures a hundred tenants and a thousand: time, memory, fairness, and the cost of waiting.

Two cores cannot run that many API servers, so the node is cordoned and every pod stays unscheduled.
"""

import json
import os
import re
import statistics
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config import load_kube_config
from pydantic_core import to_json

from bench.targets import at_most
from planeyard_core.models.base import Document
from planeyard_core.platform.database import utc_now
from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES
from planeyard_worker.kube import kinds
from planeyard_worker.kube.connect import management_client
from planeyard_worker.kube.kinds import path_of
from tests.support.sandbox.handles import ClusterHandles
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.waiting import until

FEW, MANY, RUNS = 100, 1000, 11
IDLE_SECONDS = 60
BACKGROUND = ("worker", "dispatcher")


def memory_mib(installation: Installation, names: Iterable[str] = BACKGROUND) -> float:
    rollups = (Path(f"/proc/{installation.pid_of(name)}/smaps_rollup").read_text() for name in names)
    return sum(int(re.findall(r"(?m)^Pss: +(\d+)", text)[0]) for text in rollups) / 1024


def processor_seconds(installation: Installation, names: Iterable[str] = BACKGROUND) -> float:
    stats = (Path(f"/proc/{installation.pid_of(name)}/stat").read_text().rpartition(")")[2].split() for name in names)
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


@contextmanager
def showing_costs(installation: Installation, tenants: int) -> Iterator[None]:
    def so_far() -> dict[str, float]:
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        ours = {name: processor_seconds(installation, [name]) for name in PLANEYARD_PROCESSES}
        return ours | {"all else": (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(ours.values())}

    before = so_far()
    yield
    used = {name: seconds - before[name] for name, seconds in so_far().items()}
    print("processor ms a tenant:", ", ".join(f"{name} {1000 * used[name] / tenants:.0f}" for name in used))


def wait_until_quiet(installation: Installation) -> None:
    busy = """
        SELECT 1 FROM work JOIN control_planes ON id = subject_id
        WHERE due_at <= now() OR lease_until IS NOT NULL OR conditions->0->>'reason' <> 'Unschedulable' LIMIT 1
    """
    until(lambda: not installation.sql(busy), "every tenant waits for a node", seconds=1800, period=1)


def deployments_written(installation: ClusterHandles) -> dict[str, datetime]:
    writes = (w for w in reversed(installation.writes_to_cluster()) if w["objectRef"]["resource"] == "deployments")
    return {write["objectRef"]["name"]: datetime.fromisoformat(write["stageTimestamp"]) for write in writes}


def floor(installation: Installation, tenant: Document) -> float:
    """Returns the seconds that four threads take to apply a hundred copies of one tenant's objects."""
    namespace, configuration = tenant["status"]["namespace"], Configuration(connection_pool_maxsize=4)
    # This is the `kubernetes` client's own pool, so that the floor does not move with Planeyard's code.
    load_kube_config(str(installation.sandbox.kubeconfig), client_configuration=configuration)
    cluster = RESTClientObject(configuration).pool_manager.connection_from_url(configuration.host)
    found = installation.beside(tenant).items(
        "secrets,configmaps,services,deployments", "--selector=planeyard.io/tenant-id"
    )
    for live in found:
        live["metadata"] = {"name": live["metadata"]["name"], "namespace": namespace}
        live.pop("status", None)
        for allocated in ("clusterIP", "clusterIPs"):
            live.get("spec", {}).pop(allocated, None)
    # Without our label, their pods wake no dispatcher.
    text = json.dumps([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}, *found])
    text = text.replace("planeyard.io/tenant-id", "floor")
    copies = [json.loads(text.replace(namespace, f"floor-{number}")) for number in range(FEW)]

    def apply(manifests: list[Document]) -> None:
        for manifest in manifests:
            headers = {"Content-Type": "application/apply-patch+yaml"}
            answer = cluster.urlopen("PATCH", f"{path_of(manifest)}?fieldManager=floor", to_json(manifest), headers)
            assert answer.status == 201, answer.data

    started = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(apply, copies))
    return time.monotonic() - started


def prepare(installation: Installation, count: int) -> Document:
    """Cordons the node and creates a first tenant, which opens the worker's connections."""
    installation.stock_keys(count)
    installation.kubectl("cordon", "sandbox")
    first = installation.api.create("first")
    wait_until_quiet(installation)
    return first


def burst(installation: Installation, count: int, strangers: int = 0) -> tuple[float, list[float]]:
    """Returns the seconds until the last Deployment, and those that each tenant of another project took meanwhile."""
    api, asked = installation.api, {}
    api.make("projects", name="other")
    # Each question opens a connection on the cores that are being measured, and only the strangers need a quick answer.
    started, period = utc_now(), 1 if strangers else 10

    def wait_for(share: float) -> None:
        written = "SELECT count(endpoint) >= %s FROM tenants JOIN control_planes USING (id) WHERE name LIKE 'fleet-%%'"
        until(lambda: installation.sql(written, int(count * share))[0][0], "Deployments are written", 1800, period)

    with showing_costs(installation, count), ThreadPoolExecutor(4) as pool:
        made = pool.map(api.create, (f"fleet-{number}" for number in range(count)))
        for number in range(strangers):
            wait_for((number + 0.25) / strangers)
            asked[f"stranger-{number}"] = utc_now()
            api.create(f"stranger-{number}", project="other")
        list(made)
        wait_for(1)
        wait_until_quiet(installation)
    written = deployments_written(installation)
    last = max(moment for name, moment in written.items() if name.startswith("fleet-"))
    return (last - started).total_seconds(), [(written[name] - at).total_seconds() for name, at in asked.items()]


def seconds_by_hundred(installation: Installation) -> list[float]:
    """Returns the seconds that each hundred after the first took, from one's last Deployment to the next one's."""
    moments = sorted(at for name, at in deployments_written(installation).items() if name.startswith("fleet-"))
    return [(end - start).total_seconds() for start, end in pairwise(moments[FEW - 1 :: FEW])]


def pass_progress_deadlines(installation: Installation) -> None:
    """Kubernetes changes a Deployment's status once, ten minutes after its rollout began, and a pass copies that."""
    cluster = management_client(installation.sandbox.kubeconfig)
    for live in cluster.items(kinds.DEPLOYMENT, None, TENANT_LABEL):
        patch = {"spec": {"progressDeadlineSeconds": 1}}
        cluster.call("PATCH", path_of(live), patch, headers={"Content-Type": "application/merge-patch+json"})

    def have_passed() -> bool:
        statuses = (live["status"] for live in cluster.items(kinds.DEPLOYMENT, None, TENANT_LABEL))
        return all(
            any(one["reason"] == "ProgressDeadlineExceeded" for one in status["conditions"]) for status in statuses
        )

    until(have_passed, "every rollout is past its deadline", seconds=900, period=10)


def idle(installation: Installation) -> tuple[float, int]:
    """Returns the cores used and the writes made, in the state that the fleet would reach after some hours."""
    pass_progress_deadlines(installation)
    installation.sql("UPDATE operations SET deadline_at = now() WHERE finished_at IS NULL")
    installation.sql("UPDATE work SET due_at = now()")
    wait_until_quiet(installation)
    installation.sql("UPDATE work SET due_at = now() + random() * (due_at - now())")
    writes, used = len(installation.writes_to_cluster()), processor_seconds(installation)
    time.sleep(IDLE_SECONDS)
    return (processor_seconds(installation) - used) / IDLE_SECONDS, len(installation.writes_to_cluster()) - writes


def hundred() -> tuple[float, float, float]:
    """Returns the floor's seconds, Planeyard's seconds and Planeyard's memory, for a hundred tenants."""
    with throwaway_installation("fleet") as installation:
        bare = floor(installation, prepare(installation, FEW + 1))
        pods = ("pods", "--all-namespaces", "--field-selector=status.phase=Pending")
        until(lambda: len(installation.kubectl("get", *pods).splitlines()) > FEW + 1, "the copies have their pods")
        (few, _), few_mib = burst(installation, FEW), memory_mib(installation)
    print(f"floor {bare:.1f} s; {FEW} tenants {few:.1f} s, {few_mib:.0f} MiB", flush=True)
    return bare, few, few_mib


def main() -> None:
    # The run is repeated, since one is so short that the machine's speed in that minute would decide the ratio.
    hundreds = [hundred() for _ in range(RUNS - 1)]
    with throwaway_installation("fleet") as installation:
        prepare(installation, MANY)
        many, strangers = burst(installation, MANY, strangers=5)
        print(
            f"{MANY} tenants {many:.1f} s; another project's: {' '.join(f'{one:.1f}' for one in strangers)} s",
            flush=True,
        )
        paces = seconds_by_hundred(installation)
        print(f"each hundred after the first: {' '.join(f'{one:.1f}' for one in paces)} s", flush=True)
        (cores, writes), many_mib = idle(installation), memory_mib(installation)
    # The ratio of two medians would set one run's time against another run's floor.
    bare, few, few_mib = map(statistics.mean, zip(*hundreds, hundred(), strict=True))
    print(f"means: floor {bare:.1f} s; {FEW} tenants {few:.1f} s, {few_mib:.0f} MiB")
    met = [
        at_most("against the floor", few / bare, 1.6),
        at_most("the last hundred against the second", paces[-1] / paces[0], 1.25),
        at_most("slowest tenant of another project, seconds", max(strangers), 3),
        at_most(f"MiB at {MANY}", many_mib, 280),
        at_most(f"memory at {MANY} against {FEW}", many_mib / few_mib, 1.25),
        at_most("cores while waiting", cores, 0.1),
        at_most("writes while waiting", writes, 0),
    ]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

"""Measures what each further running tenant costs while nothing happens, when it is empty and when it is large."""

import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bench.fleet import processor_seconds
from bench.maintenance import fill
from bench.targets import at_most
from planeyard_sandbox.daemons import daemons
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.waiting import until

FURTHER, OBJECTS = 4, 20_000
# This is the longest time between two passes over a tenant, so each tenant has about one in it.
SECONDS = 300
_OF_PODS = ("kube-apiserver", "kube-controller", "kube-scheduler")


def processes_named(*names: str) -> Iterator[Path]:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text().strip() in names:
                yield process


def nanoseconds_by_thread(*names: str) -> Counter[Path]:
    used: Counter[Path] = Counter()
    for process in processes_named(*names):
        with suppress(OSError):
            used.update({task: int((task / "schedstat").read_text().split()[0]) for task in process.glob("task/*")})
    return used


def costs(installation: Installation, what: str) -> dict[str, float]:
    """Returns processor seconds a minute, and the memory of Kubernetes' processes, once all tenants are at rest."""
    restless = """
        SELECT 1 FROM tenants JOIN control_planes USING (id)
        WHERE scheduled_backup_at IS NULL OR inside_fingerprint IS NULL OR storage_measured_at IS NULL
        UNION ALL SELECT 1 FROM operations WHERE finished_at IS NULL
    """
    until(lambda: not installation.sql(restless), "the tenants are at rest", seconds=300, period=1)
    others = {"PostgreSQL": ("postgres",), "pods": _OF_PODS}
    ours = {name: processor_seconds(installation, [name]) for name in ("worker", "dispatcher")}
    theirs = {name: nanoseconds_by_thread(*programs) for name, programs in others.items()}
    time.sleep(SECONDS)
    used = {name: processor_seconds(installation, [name]) - before for name, before in ours.items()}
    used |= {name: (nanoseconds_by_thread(*others[name]) - before).total() / 1e9 for name, before in theirs.items()}

    rollups = "".join((process / "smaps_rollup").read_text() for process in processes_named(*_OF_PODS))
    found = {name: seconds * 60 / SECONDS for name, seconds in used.items()}
    found["pods' MiB"] = sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", rollups))) / 1024
    show(what, found)
    return found


def show(what: str, found: dict[str, float]) -> None:
    print(f"{what}: {', '.join(f'{name} {value:.3f}' for name, value in found.items())}", flush=True)


def use_default_periods(installation: Installation) -> None:
    """The sandbox patrols and measures more often than an installation does."""
    worker = daemons(installation.sandbox, installation.programs)["worker"]
    installation.control.stop(worker.name)
    installation.control.start(replace(worker, env={k: v for k, v in worker.env.items() if not k.endswith("_SECONDS")}))


def main() -> None:
    with throwaway_installation("idle") as installation:
        api = installation.api
        use_default_periods(installation)
        api.succeed(api.create("first"))
        alone = costs(installation, "one tenant")
        further = [api.settle(api.create(f"further-{number}")) for number in range(FURTHER)]
        empty = costs(installation, f"and {FURTHER} more")
        for tenant in further:
            fill(installation, tenant, range(OBJECTS))
        until(
            lambda: all((api.read(one)["status"]["storageBytes"] or 0) > OBJECTS * 1024 for one in further), "measured"
        )
        large = costs(installation, f"when those have {OBJECTS} objects each")

    empty, large = ({name: (found[name] - alone[name]) / FURTHER for name in found} for found in (empty, large))
    show("each further tenant", empty)
    show("each further large tenant", large)
    met = [
        at_most("the worker's seconds a minute for each further tenant", empty["worker"], 0.1),
        at_most("a large one against that", large["worker"] / empty["worker"], 2),
    ]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

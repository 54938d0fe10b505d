"""Measures a tenant that rewrites a large object on a small etcd, and then that etcd's recovery from its alarm."""

import sys
import time
from contextlib import nullcontext
from itertools import repeat

from bench.targets import at_most
from tests.support.load.churn import MIB, OBJECT_BYTES, QUOTA, SmallEtcd, rewriting
from tests.support.load.config_maps import CONFIG_MAPS
from tests.support.load.writer import writing
from tests.support.sandbox.installation import throwaway_installation
from tests.support.sandbox.stalls import restarts
from tests.support.waiting import until


def main() -> bool:
    with throwaway_installation("bench") as installation:
        api, server = installation.api, SmallEtcd(installation.sandbox, installation.programs)
        server.start(nullcontext)
        api.add_datastore(server.name, server.spec())
        greedy, quiet = (api.settle(api.create(name, spec={"dataStore": server.name})) for name in ("greedy", "quiet"))
        client, started, sizes = installation.client(quiet), time.monotonic(), []

        def has_rewritten() -> bool:
            sizes.append(api.datastore(server.name)["status"]["sizeBytes"])
            return statuses.count(200) * OBJECT_BYTES > 3 * QUOTA

        with writing(client, period=0.2) as neighbour, rewriting(installation.client(greedy)) as statuses:
            until(has_rewritten, "it has rewritten three times the quota", seconds=1200, period=0.5)
        print(f"{statuses.count(200)} rewrites in {time.monotonic() - started:.0f} s; at most {max(sizes) // MIB} MiB")
        print(f"the neighbour made {len(neighbour.acknowledged)} writes, at most {neighbour.longest_gap:.1f} s apart")
        print(f"the greedy tenant's containers that restarted: {restarts(installation, greedy)}")
        is_unharmed = at_most("the neighbour's failed requests", len(neighbour.failures), 0)

        # The worker would compact in time otherwise.
        installation.control.stop("worker")
        server.raise_alarm(repeat("/rewritten"))
        started = time.monotonic()
        installation.restart("worker")
        until(lambda: client.post(CONFIG_MAPS, json={"metadata": {"name": "after"}}).is_success, "it writes", 300)
        return at_most("seconds from NOSPACE to a write", time.monotonic() - started, 120) and is_unharmed


if __name__ == "__main__":
    sys.exit(not main())

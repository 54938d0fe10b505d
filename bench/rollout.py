"""Measures an upgrade of a thousand tenants without pods against their creation, and a customer's wait meanwhile."""

import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

from bench.fleet import deployments_written, showing_costs
from bench.targets import at_most
from planeyard_core.platform.database import utc_now
from tests.support.clients.rest import Json, expect
from tests.support.clients.rollouts import read_rollout
from tests.support.sandbox.installation import Installation, throwaway_installation
from tests.support.specs import ASLEEP
from tests.support.waiting import until

TENANTS, CUSTOMERS = 1000, 5
NEW = "v1.34.4"


def create_all(installation: Installation) -> float:
    started = utc_now()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: installation.api.create(f"fleet-{number}", spec=ASLEEP), range(TENANTS)))
    under_way = "SELECT 1 FROM operations WHERE finished_at IS NULL LIMIT 1"
    until(lambda: not installation.sql(under_way), "all are made", seconds=1800, period=2)
    ((ended, count),) = installation.sql("SELECT max(finished_at), count(*) FROM operations WHERE state = 'succeeded'")
    assert count >= TENANTS
    return float((ended - started).total_seconds())


def roll_out(installation: Installation) -> tuple[float, list[float]]:
    """Returns its seconds, and those until each Deployment of the tenants that the same project orders meanwhile."""
    api, asked, started = installation.api, {}, utc_now()
    rollout = expect(api.post("/rollouts", json={"selector": {}, "change": {"version": NEW}}), 202)
    for number in range(CUSTOMERS):
        wanted = TENANTS * (number + 0.25) / CUSTOMERS
        until(partial(_has_done, installation, rollout, wanted), "it goes on", seconds=1800, period=1)
        asked[f"customer-{number}"] = utc_now()
        api.create(f"customer-{number}", spec=ASLEEP)
    until(partial(_has_done, installation, rollout, TENANTS), "all are changed", seconds=1800, period=1)
    ended = expect(api.get(f"/rollouts/{rollout['id']}", params={"wait": 60}), 200)
    written = deployments_written(installation)
    waits = [(written[name] - at).total_seconds() for name, at in asked.items()]
    return (datetime.fromisoformat(ended["finishedAt"]) - started).total_seconds(), waits


def _has_done(installation: Installation, rollout: Json, count: float) -> bool:
    found = read_rollout(installation.api, rollout)
    assert found["state"] != "paused", found
    return bool(found["counts"]["done"] >= count)


def main() -> None:
    with throwaway_installation("rollout") as installation:
        installation.api.make("versions", name=NEW)
        with showing_costs(installation, TENANTS):
            creation = create_all(installation)
        with showing_costs(installation, TENANTS):
            seconds, waits = roll_out(installation)
    print(f"created in {creation:.1f} s, upgraded in {seconds:.1f} s")
    print(f"customers: {' '.join(f'{one:.2f}' for one in waits)} s")
    met = [
        at_most("the rollout against the creation", seconds / creation, 1),
        at_most("slowest customer, seconds", max(waits), 3),
    ]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

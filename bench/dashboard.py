"""Times the dashboard's pages with 1,000 projects, and with 10,000 and then 100,000 stored copies of a Ready tenant.

Each copy has the original's operations, events, usage and backup, a place in a rollout and a delivery to a webhook.
"""

import statistics
import sys
import time
from contextlib import closing

from bench.copies import FEW, ID, MANY, Sql, make_original, store_copies, tenant_copies
from bench.targets import at_most
from planeyard_core.platform.counts import merge_counts
from planeyard_core.platform.database import Database
from planeyard_core.usage.days import days_to_store, store_day
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import Rest, expect
from tests.support.sandbox.installation import throwaway_installation

PROJECTS, ROUNDS = 1000, 11
# No link leads to these. Some match every tenant, some a few, and some none, which is the slowest to find out.
FILTERED = (
    *("/projects?search=P77", "/projects?search=account-", "/projects/suggestions?search=p7"),
    *("/tenants?search=py-77", "/tenants?search=nothing", "/tenants?phase=Ready&project=p7", "/tenants?phase=Failed"),
    *("/tenants?version=v1.31", "/tenants?behindPlan=true", "/tenants?behindPlan=false", "/tenants?problem=unhealthy"),
    *("/operations?state=failed", "/operations?kind=scale", "/events?type=operation.failed", "/events?type=tenant.*"),
)
# These wait for a worker.
NOT_TIMED = ("logs", "audit-log", "nodes")

_PROJECT = tenant_copies(PROJECTS)["tenants"]["project_id"]
_COPIES = {
    **tenant_copies(PROJECTS),
    "backups": {
        "id": "gen_random_uuid()",
        "tenant_id": ID,
        "operation_id": "md5(n::text || one.operation_id)::uuid",
    },
    "rollout_tenants": {"id": "gen_random_uuid()", "tenant_id": ID},
    "events": {
        "id": "gen_random_uuid()",
        "tenant_id": ID,
        "project_id": _PROJECT,
        "project": f"'p' || mod(n, {PROJECTS})",
        "position": "nextval('positions')",
    },
}
_DELIVERIES = """
    INSERT INTO deliveries (id, webhook_id, event_id, state, created_at, requested_at, failures, attempts)
    SELECT gen_random_uuid(), webhooks.id, events.id, 'succeeded', now(), now(), 0, '[]' FROM webhooks, events
    WHERE type = 'tenant.created' AND NOT EXISTS (SELECT FROM deliveries WHERE event_id = events.id)
"""


def prepare(api: Rest, sql: Sql, original: str) -> None:
    for number in range(PROJECTS):
        api.make("projects", name=f"p{number}", externalId=f"account-{number}")
        api.make("api-keys", name="portal", role="member", project=f"p{number}")
    api.make("webhooks", name="billing", url="https://portal.example.test", paused=True)
    expect(api.post("/rollouts", json={"selector": {"tenantIds": [original]}, "change": {"refresh": True}}), 202)
    first = "SELECT position FROM usage_spans WHERE tenant_id = %s AND state = 'ready' ORDER BY started_at LIMIT 1"
    sql(f"UPDATE usage_spans SET started_at = date_trunc('month', now()) WHERE position = ({first})", original)
    sql("CREATE SEQUENCE positions")
    # No worker runs here, so the whole fleet would otherwise soon be waiting for a pass.
    sql("UPDATE work SET due_at = now() + interval '1 day' WHERE subject_id = %s", original)


def add_tenants(api: Rest, sql: Sql, database: Database, original: str, numbers: range) -> None:
    sql("SELECT setval('positions', %s)", int(api.newest_cursor()))
    store_copies(sql, _COPIES, original, numbers)
    sql("UPDATE event_log SET head = (SELECT max(position) FROM events)")
    sql(_DELIVERIES)
    with database.transaction() as session:
        merge_counts(session)
    sql("VACUUM ANALYZE")
    # Workers write these rows all the time, so PostgreSQL cannot count them from an index alone.
    sql("UPDATE tenants SET observed_at = now() WHERE mod(position, 3) = 0")
    touched = "SELECT id FROM tenants WHERE mod(position, 3) = 0"
    sql(f"UPDATE control_planes SET storage_measured_at = now() WHERE id IN ({touched})")
    sql("DELETE FROM usage_days")
    store_usage(database)
    sql("CHECKPOINT")


def store_usage(database: Database) -> float:
    """Does what the dispatcher does every minute, and returns the seconds that it took."""
    started = time.monotonic()
    with database.transaction() as session:
        days = days_to_store(session)
    for day in days:
        with database.transaction() as session:
            store_day(session, day)
    return time.monotonic() - started


def time_pages(dashboard: Dashboard, database: Database, pages: list[str]) -> dict[str, float]:
    """Returns the median seconds of each. They take turns, so that a slow moment of the machine hits all alike."""
    seconds: dict[str, list[float]] = {path: [] for path in pages}
    storing = []
    for _ in range(ROUNDS):
        storing.append(store_usage(database))
        for path in pages:
            started = time.monotonic()
            dashboard.get(dashboard.base_url.join(f"/dashboard{path}")).raise_for_status()
            seconds[path].append(time.monotonic() - started)
    print(f"  Storing today's usage takes {statistics.median(storing):.2f} s.", flush=True)
    return {path: statistics.median(times) for path, times in seconds.items()}


def find_customer(dashboard: Dashboard) -> None:
    """One step is the search, and the other the link."""
    (link,) = dashboard.see("/projects?search=COUNT-777").main.find("tbody")[0].find("a")
    assert dashboard.see(link.attributes["href"]).main.find("h1")[0].text == "p777"


def main() -> None:
    with throwaway_installation("dashboard") as installation:
        original = make_original(installation, is_backed_up=True)
        api = installation.api.with_key("admin", requestsPerMinute=1_000_000)
        dashboard, seconds = Dashboard(installation.sandbox.url, api.token), {}
        prepare(api, installation.sql, original)
        with closing(Database(installation.sandbox.database_url())) as database:
            add_tenants(api, installation.sql, database, original, range(FEW))
            pages = [*dashboard.sample(but=NOT_TIMED), *FILTERED]
            seconds[FEW] = time_pages(dashboard, database, pages)
            add_tenants(api, installation.sql, database, original, range(FEW, MANY))
            seconds[MANY] = time_pages(dashboard, database, pages)
        find_customer(dashboard)
    ratios = {path: seconds[MANY][path] / seconds[FEW][path] for path in pages}
    for path in sorted(pages, key=ratios.__getitem__):
        few, many = (1000 * seconds[count][path] for count in (FEW, MANY))
        print(f"{few:5.0f} ms {many:5.0f} ms {ratios[path]:5.2f}  {path or '/'}")
    met = [
        at_most(f"the worst of {len(pages)} pages, {MANY} against {FEW}", max(ratios.values()), 3),
        at_most(f"a page of usage, {MANY} against {FEW}", ratios["/usage"], 2),
    ]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

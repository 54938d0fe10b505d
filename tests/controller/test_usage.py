"""What counts as ready. `test_portal.py` has a whole life."""

from contextlib import contextmanager

import pytest

from tests.support.clients.rest import condition
from tests.support.load.config_maps import CONFIG_MAPS, create

COLUMNS = ("readySeconds", "asleepSeconds", "unavailableSeconds")


@pytest.fixture
def watch_for(installation, tenant, clock):
    """Lets time go by in steps that are short enough for a worker to have watched them."""

    def watch(seconds):
        for _ in range(seconds // 10):
            clock.move(seconds=10)
            installation.make_passes(tenant, 1)

    return watch


def billed(api, tenant, *columns):
    usage = api.usage(tenant)
    return [usage[column] for column in columns or COLUMNS]


@contextmanager
def outage_of(control_plane):
    control_plane.stop()
    yield
    control_plane.start()
    control_plane.wait_until_ready()


def test_an_outage_is_not_ready_though_the_management_cluster_cannot_report_it(
    installation, api, tenant, clock, watch_for, cluster_outage
):
    clock.move(hours=6)
    with cluster_outage(), outage_of(installation.control_planes[tenant["id"]]):
        installation.make_passes(tenant, 1)
        watch_for(40)
    watch_for(30)

    # The 40 s before the first failure and the step in which it came back each lack an answer at one end.
    assert billed(api, tenant, *COLUMNS, "faultSeconds") == [6 * 3600 - 40 + 20, 0, 90, 90]


def test_an_outage_of_the_management_cluster_alone_is_ready(api, tenant, watch_for, cluster_outage):
    with cluster_outage():
        watch_for(30)

    assert billed(api, tenant) == [30, 0, 0]


def test_time_that_nobody_watched_is_settled_from_the_pods_and_is_final_only_then(installation, api, tenant, clock):
    start = clock.now
    clock.move(seconds=600)
    period = {"start": start.isoformat(), "end": clock.now.isoformat()}
    (pod,) = (beside := installation.beside(tenant)).names("pods")
    clock.move(seconds=-200)
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": clock.now.isoformat()}
    beside.patch(f"pod/{pod}", {"status": {"conditions": [ready]}}, "--subresource=status")
    clock.move(seconds=210)

    (early,) = api.get("/usage", params=period).json()["items"]
    installation.make_passes(tenant, 1)
    (late,) = api.get("/usage", params=period).json()["items"]

    assert [(one["readySeconds"], one["unavailableSeconds"], one["final"]) for one in (early, late)] == [
        (0, 600, False),
        (200, 400, True),
    ]


def test_replicas_a_suspension_and_a_start_each_have_their_column(api, tenant, clock, watch_for):
    watch_for(10)
    api.settle(api.scale(tenant, 3))
    watch_for(20)
    api.settle(api.act(tenant, "suspend", reason="Unpaid."))
    clock.move(seconds=100)
    resuming = api.act(tenant, "resume")
    clock.move(seconds=4)
    api.settle(resuming)
    api.settle(api.act(tenant, "sleep"))
    clock.move(seconds=50)

    assert billed(api, tenant) == [30, 150, 4]
    assert billed(api, tenant, "replicaSeconds", "suspendedSeconds", "startingSeconds", "faultSeconds") == [
        70,
        100,
        4,
        0,
    ]


def test_huge_nodes_change_neither_the_phase_nor_the_bill_nor_the_quota(
    installation, api, tenant, clock, watch_for, until
):
    client = installation.client(tenant)
    for number in range(5):
        node = {"metadata": {"name": f"huge-{number}"}, "status": {"nodeInfo": {"osImage": "x" * 900_000}}}
        client.post("/api/v1/nodes", json=node).raise_for_status()
    create(client, "filler", text="x" * 900_000)

    watch_for(60)
    api.change(tenant, storageQuota="4Mi")

    until(lambda: condition(api.read(tenant), "WithinQuota").get("reason") == "QuotaExceeded", "it is measured")
    refused = {"metadata": {"name": "more"}}
    until(
        lambda: "over its storage quota" in client.post(f"{CONFIG_MAPS}?dryRun=All", json=refused).text, "it is blocked"
    )
    assert (api.read(tenant)["status"]["phase"], billed(api, tenant)) == ("Ready", [60, 0, 0])

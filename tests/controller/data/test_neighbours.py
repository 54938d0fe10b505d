"""One tenant's writes, and the store that it shares."""

from functools import partial
from itertools import count, repeat

import pytest

from planeyard_sandbox.shell import attempt
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.stores.postgresql import Postgresql
from tests.support.clients.rest import condition, expect, ready_condition
from tests.support.load.churn import MIB, OBJECT_BYTES, QUOTA, SmallEtcd, rewriting
from tests.support.load.config_maps import CONFIG_MAPS, create
from tests.support.load.writer import writing
from tests.support.servers.stores import query
from tests.support.specs import ASLEEP


class OldEtcd(Etcd):
    """The release that runs under the sandbox's management cluster."""

    def _command(self, progress):
        return [self.programs["etcd"], *super()._command(progress)[1:]]


@pytest.mark.release
@pytest.mark.parametrize("kind", ["etcd", "postgresql", "mysql"])
def test_a_tenant_that_rewrites_three_times_the_stores_room_fails_no_write_of_its_neighbour(
    installation, api, tenant, clock, own_server, kind, until
):
    if kind == "etcd":
        store, room = installation.register("small", own_server(SmallEtcd)), QUOTA
    else:
        store, room = installation.register("small", installation.store(kind), sizeLimit="192Mi"), 192 * MIB
    writer = api.create("writer", spec={"dataStore": store})
    neighbour = api.settle(api.change(tenant, spec={"dataStore": store}, acceptClientRestart=True))
    sizes, holds = [], set()

    def has_rewritten(volume):
        holds.add(hold := condition(api.read(writer), "WritesAllowed").get("reason"))
        # A hold lasts a minute, which the test need not sit out once the tenant has reported it.
        clock.move(seconds=61 if hold == "WritesHeldBack" else 5)
        sizes.append(api.get(f"/datastores/{store}").json()["status"].get("usedBytes") or 0)
        return statuses.count(200) * OBJECT_BYTES > volume or quiet.failures

    client = installation.client(api.settle(writer))
    with writing(installation.client(neighbour), period=0.1) as quiet, rewriting(client) as statuses:
        for volume in range(0, 3 * room + 1, room // 2):
            until(partial(has_rewritten, volume), f"it has rewritten {volume} bytes")

    assert quiet.failures == []
    assert "WritesHeldBack" in holds
    assert 0 < max(sizes) < room == api.datastore(store)["status"]["limitBytes"]
    clock.move(seconds=61)
    until(lambda: client.post(CONFIG_MAPS, json={"metadata": {"name": "again"}}).is_success, "it can write again")
    assert api.read(neighbour)["status"]["phase"] == "Ready"


def test_etcd_recovers_from_its_alarm_unaided_and_no_tenant_is_ready_while_it_is_full(
    installation, api, tenant, clock, own_server, until
):
    server = own_server(SmallEtcd)
    store = installation.register("small", server)
    client = installation.client(api.settle(api.change(tenant, spec={"dataStore": store})))

    def fill(keys):
        server.raise_alarm(keys)
        assert "space exceeded" in client.post(CONFIG_MAPS, json={"metadata": {"name": "refused"}}).text
        clock.move(seconds=10)

    def is_writable():
        return client.post(CONFIG_MAPS, json={"metadata": {"generateName": "again-"}}).is_success

    fill(repeat("/rewritten"))
    until(is_writable, "old versions have made room")
    assert api.datastore(store)["status"]["sizeBytes"] < QUOTA / 4

    # Defragmenting wins back a little each time, until objects that exist take all the room.
    others = (f"/someone/{number}" for number in count())
    until(lambda: fill(others) or not api.datastore(store)["status"]["ready"], "it stays full")
    assert installation.reaches(tenant, "DataStoreFull")["status"]["phase"] == "NotReady"
    attempt(*server.etcdctl(), "del", "--prefix", "/someone/").check_returncode()
    clock.move(seconds=30)
    installation.reaches(tenant, "Ready")
    assert is_writable()


@pytest.mark.release
def test_a_tenant_that_has_most_of_a_store_gets_its_turn_to_delete_until_the_store_is_critical(
    installation, api, tenant, clock, own_server, until
):
    installation.register("small", own_server(SmallEtcd))
    client = installation.client(api.settle(api.change(tenant, spec={"dataStore": "small"})))
    # After a write, etcd briefly counts a second copy of the four values that share a page. So they are kept too small
    # to move the store's size past a threshold.
    for number in range(220):
        create(client, f"large-{number}", text="x" * 50_000)
    clock.move(seconds=60)
    until(lambda: (api.read(tenant)["status"]["storageBytes"] or 0) > 10_000_000, "it is measured")

    numbers = count()

    def compact_at(fill):
        used = api.datastore("small")["status"]["usedBytes"]
        expect(api.patch("/datastores/small", json={"spec": {"sizeLimit": str(int(used / fill))}}), 202)
        installation.sql("UPDATE datastores SET compacted_bytes = 0")
        installation.make_passes(api.datastore("small"), 1)

    def can_delete_a_minute_after(fill):
        compact_at(fill)
        installation.reaches(tenant, "WritesHeldBack", "WritesAllowed")
        clock.move(seconds=61)
        installation.make_passes(api.datastore("small"), 2)
        return client.delete(f"{CONFIG_MAPS}/large-{next(numbers)}").is_success

    compact_at(0.5)
    assert can_delete_a_minute_after(0.85)
    assert not can_delete_a_minute_after(1.5)
    expect(api.patch("/datastores/small", json={"spec": {"sizeLimit": None}}), 202)
    until(lambda: client.delete(f"{CONFIG_MAPS}/large-9").is_success, "the hold is lifted")


@pytest.mark.release
def test_a_tenant_on_a_read_only_server_is_not_ready(installation, api, tenant, clock, own_server):
    server = own_server(Postgresql)
    api.settle(api.change(tenant, spec={"dataStore": installation.register("standby", server)}))

    for value, reason, phase in (("on", "DataStoreReadOnly", "NotReady"), ("off", "Ready", "Ready")):
        query(server, f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        query(server, "SELECT pg_reload_conf()")
        clock.move(seconds=10)
        assert installation.reaches(tenant, reason)["status"]["phase"] == phase


@pytest.mark.release
def test_making_tenants_fails_no_request_of_a_neighbour(installation, api, tenant):
    with writing(installation.client(tenant), period=0) as neighbour:
        for made in [api.create(f"brief-{number}", spec=ASLEEP) for number in range(8)]:
            api.succeed(made)

    assert neighbour.failures == []
    assert condition(api.datastore("etcd"), "VersionSafe") == {}


def test_an_etcd_that_would_fail_them_has_a_warning(installation, api, own_server):
    store = api.datastore(installation.register("old", own_server(OldEtcd)))

    assert ready_condition(store)["status"] == "True"
    assert "3.4.16" in condition(store, "VersionSafe")["message"]

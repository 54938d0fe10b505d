import asyncio
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import text

from planeyard_core.control_planes.cluster_choice import places_taken
from planeyard_core.models.requests import WriteOptions
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.platform.counts import merge_counts
from planeyard_core.rollouts.schemas import RolloutCreate
from planeyard_core.tenants.schemas import TenantCreate


def create(store, name):
    return store.services.tenants.create(store.admin, TenantCreate.parse({"name": name}), WriteOptions())


def merge(store):
    with store.database.transaction() as session:
        merge_counts(session)


def on_clusters(store):
    with store.database.transaction() as session:
        return sum(places.tenants for places in places_taken(session).values())


def test_a_clusters_tenants_are_counted_before_and_after_a_merge(store):
    for name in "abc":
        create(store, name)
    store.sql("UPDATE control_planes SET phase = 'Ready'")
    store.sql("UPDATE tenants SET deleted_at = now() WHERE name = 'a'")
    assert (on_clusters(store), store.sql("SELECT count(*) FROM cluster_counts")) == (2, [(4,)])

    merge(store)
    assert (on_clusters(store), store.sql("SELECT count FROM cluster_counts")) == (2, [(2,)])

    store.sql("UPDATE tenants SET deleted_at = now()")
    merge(store)
    assert (on_clusters(store), store.sql("SELECT count FROM cluster_counts")) == (0, [])


def test_a_rollouts_tenants_are_counted_in_the_state_that_they_have_now(store):
    first, *_ = (create(store, name) for name in "abc")
    request = RolloutCreate.parse({"selector": {}, "change": {"refresh": True}})
    rollout = store.services.rollouts.create(store.admin, request, WriteOptions())
    merge(store)

    store.sql("UPDATE rollout_tenants SET state = 'done' WHERE tenant_id = :id", id=first.id)

    counts = asyncio.run(store.services.rollouts.get(store.admin, rollout.id, WaitQuery())).counts
    assert {state: count for state, count in counts if count} == {"waiting": 2, "done": 1}


def test_neither_a_change_nor_a_merge_waits_for_another_change_or_loses_it(store):
    for name in "abc":
        create(store, name)

    with store.database.transaction() as session, ThreadPoolExecutor(1) as pool:
        session.execute(text("UPDATE tenants SET deleted_at = now() WHERE name = 'a'"))
        pool.submit(store.sql, "UPDATE tenants SET deleted_at = now() WHERE name = 'b'").result()
        pool.submit(merge, store).result()
        assert pool.submit(on_clusters, store).result() == 2

    assert on_clusters(store) == 1


def test_the_rows_of_a_whole_fleet_are_merged_though_the_table_was_small_when_it_was_analyzed(store):
    create(store, "a")
    store.sql("ANALYZE cluster_counts")
    copies = "SELECT cluster_id, 1 FROM cluster_counts, generate_series(2, 100000)"
    store.sql(f"INSERT INTO cluster_counts (cluster_id, count) {copies}")

    merge(store)

    assert store.sql("SELECT count FROM cluster_counts") == [(100_000,)]

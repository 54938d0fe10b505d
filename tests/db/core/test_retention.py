from datetime import timedelta

import pytest

from planeyard_core.access.service import add_admin_key, adopt_admin_key
from planeyard_core.backups.schemas import BackupCreate
from planeyard_core.clusters.repository import get_cluster
from planeyard_core.models.requests import WriteOptions
from planeyard_core.plans.schemas import PlanPatch
from planeyard_core.platform.counts import merge_counts
from planeyard_core.platform.tables import Base
from planeyard_core.pools.members import add_member
from planeyard_core.retention import prune_history
from planeyard_core.rollouts.schemas import RolloutCreate
from planeyard_core.tenants.creation import default_plan
from planeyard_core.tenants.schemas import Scale, TenantCreate

OLD = "now() - interval '31 days'"
# These stay the same size, or go with a row of another table, or have a time of their own.
ELSEWHERE = {
    *("clusters", "event_log", "versions", "webhooks", "reservations", "control_plane_keys", "pod_templates"),
    *("events", "deliveries", "idempotency_keys", "sessions", "inspections", "admission_keys", "displaced_objects"),
    "drafts",
}


@pytest.fixture
def prune(store):
    def run():
        with store.database.transaction() as session:
            assert not prune_history(session, timedelta(days=30))
            merge_counts(session)

    return run


def counts(store):
    return {
        table: store.sql(f"SELECT count(*) FROM {table}")[0][0] for table in Base.metadata.tables.keys() - ELSEWHERE
    }


def tenant_with_a_past(store, name, **fields):
    services, options = store.services, WriteOptions()
    tenant = services.tenants.create(store.admin, TenantCreate.parse({"name": name, **fields}), options)
    store.sql("UPDATE control_planes SET first_ready_at = now(), storage_ready_at = now() WHERE id = :id", id=tenant.id)
    services.tenants.scale(store.admin, tenant.id, Scale(replicas=2), options)
    services.backups.create(store.admin, tenant.id, BackupCreate(), options)
    for statement in (
        "INSERT INTO grants (id, kind, tenant_id, created_at, expires_at) "
        f"VALUES (gen_random_uuid(), 'credential', :id, {OLD}, {OLD})",
        "INSERT INTO workflows (id, tenant_id, kind, stage, stage_since) "
        f"VALUES (gen_random_uuid(), :id, 'move', 'CleaningUp', {OLD})",
        "INSERT INTO transfers (id, source_id, target_id, revision, accept_client_restart, keeps_source, "
        "source_is_unique) SELECT w.id, datastore_id, datastore_id, 0, false, false, false "
        "FROM workflows w JOIN control_planes p ON p.id = tenant_id WHERE tenant_id = :id",
        "INSERT INTO inactive_storages (id, transfer_id, datastore_id, name, login, is_source, erased_at) "
        f"SELECT id, id, source_id, id, id, true, {OLD} FROM transfers JOIN workflows USING (id) WHERE tenant_id = :id",
        "INSERT INTO relocations (id, other_cluster_id, other_settings, datastore_id, keeps_host, login_ended_at, "
        f"cleared_at) SELECT w.id, cluster_id, '{{}}', datastore_id, true, {OLD}, {OLD} "
        "FROM workflows w JOIN control_planes p ON p.id = tenant_id WHERE tenant_id = :id",
        "INSERT INTO former_owners (position, tenant_id, project_id, tenant_name, ended_at) "
        f"SELECT -position, id, project_id, name, {OLD} FROM tenants WHERE id = :id",
        f"UPDATE operations SET finished_at = {OLD} WHERE tenant_id = :id",
    ):
        store.sql(statement, id=tenant.id)
    return tenant


def erase(store, tenant, when=OLD):
    store.sql("DELETE FROM control_plane_keys WHERE control_plane_id = :id", id=tenant.id)
    store.sql(f"UPDATE tenants SET deleted_at = {when} WHERE id = :id", id=tenant.id)
    store.sql(f"UPDATE control_planes SET deleted_at = {when}, erased_at = {when} WHERE id = :id", id=tenant.id)
    store.sql(f"UPDATE usage_spans SET ended_at = {when} WHERE tenant_id = :id", id=tenant.id)


def test_every_table_that_grows_shrinks_again(store, prune):
    assert store.admin
    before = counts(store)
    manifests = {"cni": {"content": "{apiVersion: v1, kind: Namespace, metadata: {name: cni}}"}}
    for patch in ({"manifests": manifests}, {"manifests": None}):
        store.services.plans.update(store.admin, "large", [PlanPatch.parse(patch)], WriteOptions())
    gone = tenant_with_a_past(store, "gone", project="other", plan="large")
    store.services.rollouts.create(
        store.admin, RolloutCreate.parse({"selector": {}, "change": {"refresh": True}}), WriteOptions()
    )
    store.sql(f"UPDATE rollouts SET finished_at = {OLD}")
    erase(store, gone)
    store.caller(add_admin_key(store.database, "gone"))
    store.sql(
        "INSERT INTO datastore_paths (id, cluster_id, datastore_id, tried_generation) "
        "SELECT gen_random_uuid(), c.id, d.id, 0 FROM clusters c, datastores d WHERE d.name = 'spare'"
    )
    store.sql("INSERT INTO pools SELECT id, 0, 0, 0 FROM plans WHERE name = 'large'")
    store.sql("INSERT INTO storage_sizes SELECT id, 1, '{}', 0, now() FROM datastores WHERE name = 'spare'")
    for table, name in (("projects", "other"), ("plans", "large"), ("datastores", "spare")):
        store.sql(f"UPDATE {table} SET deleted_at = {OLD} WHERE name = :name", name=name)
    store.sql(f"UPDATE api_keys SET revoked_at = {OLD} WHERE name = 'gone'")
    store.sql(f"UPDATE backups SET deleted_at = {OLD}")
    store.sql(f"INSERT INTO usage_days VALUES ({OLD} - interval '1 day', '{{}}', now(), true)")
    assert [table for table, count in counts(store).items() if not count] == []

    prune()

    assert counts(store) == before | {table: before[table] - 1 for table in ("projects", "plans", "datastores", "work")}


def test_a_control_plane_that_never_had_a_tenant_goes_a_day_after_its_erasure(store, prune):
    for name, ago in (("yesterday", "25 hours"), ("today", "23 hours")):
        with store.database.transaction() as session:
            add_member(session, store.vault, default_plan(session), get_cluster(session, None))
        erased = "resource_name = :name, erased_at = now() - CAST(:ago AS interval)"
        store.sql(f"UPDATE control_planes SET {erased} WHERE erased_at IS NULL", name=name, ago=ago)
    store.sql("DELETE FROM control_plane_keys")
    erase(store, tenant_with_a_past(store, "owned"), "now() - interval '25 hours'")

    prune()

    assert set(store.sql("SELECT resource_name FROM control_planes")) == {("today",), ("owned",)}


def test_what_is_still_needed_stays(store, prune):
    made = {name: tenant_with_a_past(store, name) for name in ("living", "recent", "backed-up", "left-behind", "spare")}
    for name in made.keys() - {"living"}:
        erase(store, made[name], "now()" if name == "recent" else OLD)
    store.sql(f"UPDATE backups SET deleted_at = {OLD} WHERE tenant_id <> :id", id=made["backed-up"].id)
    store.sql("UPDATE control_planes SET storage_left_behind = true WHERE resource_name = 'left-behind'")
    unerased = (
        "UPDATE inactive_storages SET erased_at = NULL WHERE id IN (SELECT id FROM workflows WHERE tenant_id = :id)"
    )
    store.sql(unerased, id=made["spare"].id)
    adopt_admin_key(store.database, "first", "a" * 32)
    store.sql(f"UPDATE api_keys SET revoked_at = {OLD} WHERE name = 'first'")

    prune()

    whole = "tenants JOIN operations o ON (tenant_id, o.generation) = (tenants.id, tenants.generation)"
    assert {name for (name,) in store.sql(f"SELECT name FROM {whole} JOIN work ON subject_id = tenants.id")} == set(
        made
    )
    assert store.sql("SELECT kind FROM operations WHERE tenant_id = :id", id=made["living"].id) == [("scale",)]
    assert (counts(store)["usage_spans"], counts(store)["backups"]) == (2, 1)
    assert not adopt_admin_key(store.database, "first", "a" * 32)


def test_an_ended_key_stays_while_a_cascade_may_have_to_pass_through_it(store, prune):
    for name in ("maker", "made"):
        add_admin_key(store.database, name)
    store.sql("UPDATE api_keys SET issuer_id = (SELECT id FROM api_keys WHERE name = 'maker') WHERE name = 'made'")
    left = []

    for name in ("maker", "made", "made"):
        store.sql(f"UPDATE api_keys SET revoked_at = {OLD} WHERE name = :name", name=name)
        prune()
        left.append(store.sql("SELECT count(*) FROM api_keys WHERE name IN ('maker', 'made')")[0][0])

    assert left == [2, 1, 0]

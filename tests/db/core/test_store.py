import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from psycopg.conninfo import make_conninfo
from sqlalchemy import text

from planeyard_core.catalog.schemas import Catalog
from planeyard_core.catalog.service import seed
from planeyard_core.errors import InvalidError, UnavailableError
from planeyard_core.migrations import alembic_config, migrate
from planeyard_core.models.merge import merge
from planeyard_core.models.requests import WriteOptions
from planeyard_core.platform.database import Database
from planeyard_core.platform.idempotency import forget_old_idempotency_keys
from planeyard_core.platform.schema_version import require_current_schema, revisions
from planeyard_core.platform.tables import Base
from planeyard_core.tenants.schemas import TenantCreate
from tests.support.specs import network, service


def create(store, name, key=None):
    return store.services.tenants.create(
        store.admin, TenantCreate.parse({"name": name}), WriteOptions(idempotency_key=key)
    )


def test_the_migrations_build_exactly_the_tables_in_code(empty_store):
    with pytest.raises(UnavailableError, match="planeyard admin migrate"):
        require_current_schema(empty_store.database)

    migrate(empty_store.database)
    migrate(empty_store.database)

    require_current_schema(empty_store.database)
    with empty_store.database.transaction() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_no_private_key_is_stored_in_the_clear(store):
    create(store, "acme", key="once")

    stored = repr([store.sql(f"SELECT * FROM {table}") for table in Base.metadata.tables])

    assert "acme" in stored
    assert "PRIVATE KEY" not in stored


def test_editing_a_plan_changes_no_tenant_that_exists(store, catalog):
    old = create(store, "old")
    edited = deepcopy(catalog)
    edited["plans"][0]["spec"] = {"networkProfile": {"port": 443}}

    seed(store.database, store.vault, Catalog.parse(edited))

    assert asyncio.run(store.services.tenants.get(store.admin, old.id)) == old.model_copy(update={"behind_plan": True})
    assert create(store, "new").effective_spec.network_profile.port == 443


def test_a_faulty_catalog_is_refused_whole(store, catalog):
    bad_store = deepcopy(catalog["dataStores"][0])
    tls = bad_store["spec"]["tlsConfig"]
    tls["certificateAuthority"]["privateKey"] = tls["clientCertificate"]["privateKey"]
    bad_plan = {"name": "new", "spec": {"dataStore": "nope", "kubernetes": {"version": "v1.2.3"}}}
    faulty = Catalog.parse({"projects": ["new"], "dataStores": [bad_store], "plans": [bad_plan]})

    with pytest.raises(InvalidError) as refusal:
        seed(store.database, store.vault, faulty)

    assert [field for field, _ in refusal.value.errors] == [
        "dataStores[0].spec.tlsConfig.certificateAuthority.privateKey",
        "plans[0].spec.kubernetes.version",
        "plans[0].spec.dataStore",
    ]
    assert store.sql("SELECT name FROM projects WHERE name = 'new'") == []


def test_idempotency_keys_are_forgotten_after_a_day(store):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: create(store, name, key=name), ("old", "recent")))
    store.sql("UPDATE idempotency_keys SET created_at = now() - interval '25 hours' WHERE key = 'old'")
    store.sql("UPDATE idempotency_keys SET created_at = now() - interval '23 hours' WHERE key = 'recent'")

    with store.database.transaction() as session:
        forget_old_idempotency_keys(session)

    assert store.sql("SELECT key FROM idempotency_keys") == [("recent",)]


def test_a_refresh_adopts_the_plan_but_not_what_the_data_and_the_address_rest_on(store, catalog):
    old = create(store, "old")
    edited = deepcopy(catalog)
    network = {"port": 443, "serviceCidr": "10.1.0.0/16", "clusterDomain": "other.test", "certSANs": ["new.test"]}
    edited["plans"][0] |= {"storageQuota": "9Gi", "backupSchedule": {"keep": 2}}
    edited["plans"][0]["spec"] |= {"dataStore": "spare", "networkProfile": network}
    seed(store.database, store.vault, Catalog.parse(edited))

    new = store.services.maintenance.refresh(store.admin, old.id, WriteOptions())

    assert (new.storage_quota, new.backup_schedule.keep) == ("9Gi", 2)
    assert new.effective_spec.document() == merge(
        old.effective_spec.document(), {"networkProfile": {"certSANs": ["new.test"]}}
    )


def test_the_cluster_gives_its_service_type_and_address_to_new_tenants_that_have_none(store, catalog):
    def reached(tenant):
        return tenant.effective_spec.control_plane.service.service_type, tenant.effective_spec.network_profile.address

    def made(name, spec):
        return store.services.tenants.create(
            store.admin, TenantCreate.parse({"name": name, "spec": spec}), WriteOptions()
        )

    old = create(store, "old")
    with pytest.raises(InvalidError, match="nodePortAddress: is required"):
        seed(store.database, store.vault, Catalog.parse(catalog | {"serviceType": "NodePort"}))
    seed(
        store.database,
        store.vault,
        Catalog.parse(catalog | {"serviceType": "NodePort", "nodePortAddress": "192.0.2.1"}),
    )

    assert reached(create(store, "new")) == ("NodePort", "192.0.2.1")
    assert reached(made("own", network(address="192.0.2.2"))) == ("NodePort", "192.0.2.2")
    assert reached(made("balanced", service(serviceType="LoadBalancer"))) == ("LoadBalancer", None)
    assert reached(store.services.maintenance.refresh(store.admin, old.id, WriteOptions())) == ("ClusterIP", None)


def test_the_names_of_the_migrations_give_alembics_order():
    newest_first = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    assert revisions()[::-1] == [script.revision for script in newest_first]


def test_options_in_the_url_replace_only_the_settings_that_they_name(store):
    url = make_conninfo(store.url, options="-c search_path=public -c statement_timeout=20s")
    names = ("search_path", "statement_timeout", "idle_in_transaction_session_timeout", "timezone")

    with closing(Database(url)) as database, database.transaction() as session:
        assert [session.scalar(text(f"SHOW {name}")) for name in names] == ["public", "20s", "10s", "UTC"]


def test_a_tenants_summary_is_written_whenever_a_column_that_it_copies_changes(store):
    ((source,),) = store.sql("SELECT prosrc FROM pg_proc WHERE proname = 'summarize_tenant'")
    watched = store.sql(
        "SELECT left(event_object_table, 1), event_object_column FROM information_schema.triggered_update_columns"
    )
    create(store, "a")
    store.sql("UPDATE tenants SET name = 'b'")
    store.sql("UPDATE control_planes SET phase = 'Failed'")

    assert set(re.findall(r"\b([tc])\.(\w+)", source)) == {("t", "id"), *map(tuple, watched)}
    assert store.sql("SELECT name, phase FROM tenant_summaries") == [("b", "Failed")]

"""Whose a backup is when it is imported. Each key of that project can read it."""

from datetime import UTC, datetime
from uuid import UUID, uuid4

import pytest

from planeyard_core.backups.schemas import Original, Ownership
from planeyard_core.clusters.repository import get_cluster
from planeyard_core.control_planes import creation
from planeyard_core.pools.members import add_member
from planeyard_core.tenants.creation import default_plan
from planeyard_worker.copying.archive import Header, write_archive
from planeyard_worker.copying.importing import import_backups
from tests.support.clients.rest import Rest
from tests.support.rendering import IDENTITY
from tests.support.servers.api_thread import api_thread

TENANT_ID = UUID(int=9)


@pytest.fixture
def api(store):
    with api_thread(store) as url, Rest(url, store.key) as client:
        yield client


def write_backup(store, folder, backup_id, day, project, external_id=None):
    original = Original(
        plan="standard",
        spec={},
        effective_spec={},
        files={},
        pod_security=None,
        storage_quota=None,
        encryption_keys=(),
        ownership=Ownership(project_id=uuid4(), project=project, project_external_id=external_id),
    )
    header = Header(TENANT_ID, "acme", "v1.34.3", 1, datetime(2026, 1, day, tzinfo=UTC), original, IDENTITY)
    path = folder / str(TENANT_ID) / str(backup_id) / "1.backup"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"".join(write_archive(store.vault, backup_id, header, [])))


def owners_after_import(store, folder):
    list(import_backups(store.database, store.vault, folder.as_uri()))
    joined = "backups b JOIN tenants t ON t.id = b.tenant_id JOIN projects p ON p.id = t.project_id"
    return [name for (name,) in store.sql(f"SELECT p.name FROM {joined}")]


@pytest.mark.parametrize(("older", "newer"), [(1, 2), (2, 1)])
def test_all_backups_of_a_tenant_go_to_the_project_that_had_it_last(store, tmp_path, older, newer):
    write_backup(store, tmp_path, UUID(int=older), 1, "seller")
    write_backup(store, tmp_path, UUID(int=newer), 2, "buyer")

    assert owners_after_import(store, tmp_path) == ["buyer", "buyer"]


@pytest.mark.parametrize(
    ("then", "now", "owner"),
    [("account-1", "account-1", "shop"), ("account-1", "account-2", "default"), (None, None, "default")],
)
def test_a_new_project_of_the_same_name_gets_them_only_with_the_same_external_id(
    store, api, tmp_path, then, now, owner
):
    api.make("projects", name="shop", externalId=now)
    write_backup(store, tmp_path, uuid4(), 1, "shop", then)

    assert owners_after_import(store, tmp_path) == [owner]


def test_a_tenant_that_a_restored_database_takes_for_warm_leaves_the_pool(store, tmp_path, monkeypatch):
    monkeypatch.setattr(creation, "uuid4", lambda: TENANT_ID)
    with store.database.transaction() as session:
        add_member(session, store.vault, default_plan(session), get_cluster(session, None))
    write_backup(store, tmp_path, uuid4(), 1, "shop")

    assert owners_after_import(store, tmp_path) == ["shop"]
    assert store.sql("SELECT id, pool_id FROM control_planes") == [(TENANT_ID, None)]
    assert store.sql("SELECT 1 FROM work WHERE kind = 'tenant'") == []

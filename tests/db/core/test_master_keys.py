import pytest
from click.testing import CliRunner

from planeyard_cli.admin import app
from planeyard_core.backups.schemas import BackupCreate
from planeyard_core.errors import WrongStateError
from planeyard_core.master_keys import key_use, sealed_columns
from planeyard_core.models.requests import WriteOptions
from planeyard_core.platform.tables import Base
from planeyard_core.platform.vault import Vault, new_master_key
from planeyard_core.services import Services
from planeyard_core.tenants.schemas import TenantCreate
from tests.support.servers.worker import worker_without_cluster
from tests.support.specs import FILES


def test_every_sealed_column_is_rotated():
    columns = {str(c) for table in Base.metadata.tables.values() for c in table.c if c.name.startswith("sealed_")}

    assert {str(sealed.column.expression) for sealed in sealed_columns()} == columns


def test_a_key_is_retired_only_after_its_values_have_moved_and_its_backups_have_gone(store, tmp_path):
    services, new, once = store.services, new_master_key(), WriteOptions(idempotency_key="once")
    caller = store.admin
    request = TenantCreate.parse({"name": "acme", "plan": "tooled", "files": FILES})
    tenant = services.tenants.create(caller, request, once)
    store.pass_for_ready(tenant.document())
    backup = services.backups.create(caller, tenant.id, BackupCreate(), WriteOptions())
    store.pass_for_taken(backup.document(), tenant.document())
    old_id, new_id, manifest = (
        store.vault.key_ids[0],
        Vault(new).key_ids[0],
        services.manifests.export(caller, tenant.id, "json"),
    )

    def admin(*arguments):
        result = CliRunner().invoke(
            app, arguments, env=store.environment | {"PLANEYARD_MASTER_KEYS": f"{new},{store.master_key}"}
        )
        return str(result.exception or result.output)

    def start_worker():
        with worker_without_cluster(store, master_keys=new):
            pass

    assert "rotate-master-key" in admin("retire-master-key", old_id)
    assert f"{old_id}  decrypts  0 stored value(s), 1 backup(s)" in admin("rotate-master-key")
    assert "1 backup(s) need it" in admin("retire-master-key", old_id)
    assert "first key" in admin("retire-master-key", new_id)
    with pytest.raises(WrongStateError, match=old_id):
        start_worker()
    services.backups.delete(caller, backup.id, WriteOptions())

    assert "Remove key number 2" in admin("retire-master-key", old_id)
    start_worker()
    alone = Services(store.database, Vault(new))
    assert (alone.tenants.create(caller, request, once), alone.manifests.export(caller, tenant.id, "json")) == (
        tenant,
        manifest,
    )
    assert list(key_use(store.database).values) == [new_id]

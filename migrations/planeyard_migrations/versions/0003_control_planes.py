"""Control planes apart from their tenants

The processes of earlier releases cannot work with this schema.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SHARED = {"id", "deleted_at"}
_TENANTS_OWN = {
    *("position", "name", "project_id", "plan_id", "managed_by", "generation", "revision", "created_at", "updated_at"),
    *("external_id", "labels", "deletion_protection", "spec", "sealed_files", "pod_security", "storage_quota"),
    *("backup_schedule", "asleep", "suspension", "wanted_replicas", "scheduled_backup_at", "observed_at", "is_serving"),
}


def upgrade() -> None:
    _fence_old_workers()
    op.drop_column("tenants", "render_revision")
    _split_tenants()
    _index_control_planes()
    _point_at_control_planes()


def _fence_old_workers() -> None:
    """Every claim and every write of a worker names this column, so one that was left running can do neither."""
    op.alter_column("work", "lease_epoch", new_column_name="epoch")


def _split_tenants() -> None:
    """A control plane keeps its tenant's id, to which the sealed values and the labels on the cluster are bound."""
    op.execute("CREATE TABLE control_planes (LIKE tenants)")
    op.execute("INSERT INTO control_planes SELECT * FROM tenants")
    for column in sa.inspect(op.get_bind()).get_columns("tenants"):
        if (name := column["name"]) not in _SHARED:
            op.drop_column("control_planes" if name in _TENANTS_OWN else "tenants", name)


def _index_control_planes() -> None:
    table = "control_planes"
    op.create_primary_key("pk_control_planes", table, ["id"])
    for column, target in (("cluster_id", "clusters"), ("datastore_id", "datastores")):
        op.create_foreign_key(op.f(f"fk_{table}_{column}"), table, target, [column], ["id"])
    for columns in (["datastore_id", "measure_at"], ["first_expiry"], ["phase"], ["transfer_id"]):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
    for name in ("storage_name", "storage_user"):
        op.create_index(f"uq_{table}_{name}", table, [sa.text(f"lower({name})")], unique=True)
    resource, is_living = ["cluster_id", "namespace", "resource_name"], sa.text("deleted_at IS NULL")
    op.create_index(f"uq_{table}_resource", table, resource, unique=True, postgresql_where=is_living)
    is_kept = sa.text("deleted_at IS NOT NULL AND erased_at IS NULL")
    op.create_index(f"ix_{table}_kept", table, ["id"], postgresql_where=is_kept)
    op.create_index(f"ix_{table}_left_behind", table, ["datastore_id"], postgresql_where=sa.text("storage_left_behind"))


def _point_at_control_planes() -> None:
    op.create_foreign_key(op.f("fk_tenants_id"), "tenants", "control_planes", ["id"], ["id"])
    for table in ("tenant_keys", "reservations"):
        op.drop_constraint(f"fk_{table}_tenant_id", table)
        op.alter_column(table, "tenant_id", new_column_name="control_plane_id")
    op.rename_table("tenant_keys", "control_plane_keys")
    op.execute("ALTER INDEX pk_tenant_keys RENAME TO pk_control_plane_keys")
    op.execute("ALTER INDEX ix_reservations_tenant_id RENAME TO ix_reservations_control_plane_id")
    for table in ("control_plane_keys", "reservations"):
        op.create_foreign_key(
            op.f(f"fk_{table}_control_plane_id"), table, "control_planes", ["control_plane_id"], ["id"]
        )

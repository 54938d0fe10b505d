"""Control planes apart from their tenants, workflows, and pod templates

The processes of earlier releases cannot work with this schema.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"

_TIME = sa.DateTime(timezone=True)
_SHARED = {"id", "deleted_at"}
_TENANTS_OWN = {
    *("position", "name", "project_id", "plan_id", "managed_by", "generation", "revision", "created_at", "updated_at"),
    *("external_id", "labels", "deletion_protection", "spec", "sealed_files", "pod_security", "storage_quota"),
    *("backup_schedule", "asleep", "suspension", "wanted_replicas", "scheduled_backup_at", "observed_at", "is_serving"),
}


def upgrade() -> None:
    _fence_old_workers()
    _make_workflows()
    _rename_storage()
    op.drop_column("tenants", "render_revision")
    op.add_column("tenants", sa.Column("refreshed_at", _TIME))
    _split_tenants()
    _index_control_planes()
    _point_at_control_planes()
    # It starts empty. The first pass over a control plane takes over the template of its Deployment.
    op.create_table(
        "pod_templates",
        sa.Column("control_plane_id", sa.Uuid(), sa.ForeignKey("control_planes.id"), primary_key=True),
        sa.Column("inputs_digest", sa.Text(), nullable=False),
        sa.Column("template", postgresql.JSONB(none_as_null=True), nullable=False),
    )


def _fence_old_workers() -> None:
    """Renames a column that every claim and write of a worker names, so an old worker left running can do neither."""
    op.alter_column("work", "lease_epoch", new_column_name="epoch")


def _make_workflows() -> None:
    """Each transfer becomes a workflow with the same id, so one that is under way keeps its work row and its stage."""
    op.create_table(
        "workflows",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("tenant_id", sa.Uuid(), sa.ForeignKey("tenants.id"), nullable=False, index=True),
        sa.Column("kind", sa.String(length=32), nullable=False),
        sa.Column("stage", sa.String(length=32), nullable=False),
        sa.Column("stage_since", _TIME, nullable=False),
    )
    op.execute("""
        INSERT INTO workflows (id, tenant_id, stage, stage_since, kind)
        SELECT transfers.id, transfers.tenant_id, stage, stage_since, CASE
            WHEN backup_id IS NULL THEN 'move'
            WHEN backups.tenant_id <> tenants.id THEN 'clone'
            WHEN transfer_id = transfers.id AND inheritance IS NOT NULL THEN 'clone'
            ELSE 'restore'
        END
        FROM transfers JOIN tenants ON tenants.id = transfers.tenant_id LEFT JOIN backups ON backups.id = backup_id
    """)
    for column in ("tenant_id", "stage", "stage_since"):
        op.drop_column("transfers", column)
    op.create_foreign_key(op.f("fk_transfers_id"), "transfers", "workflows", ["id"], ["id"])
    op.alter_column("tenants", "transfer_id", new_column_name="workflow_id")


def _rename_storage() -> None:
    op.alter_column("backups", "shelf_url", new_column_name="location_url")
    op.alter_column("backups", "spare_id", new_column_name="inactive_storage_id")
    op.rename_table("spare_storages", "inactive_storages")
    for pattern in ("pk_{}", "fk_{}_transfer_id", "fk_{}_datastore_id"):
        old, new = map(pattern.format, ("spare_storages", "inactive_storages"))
        op.execute(f"ALTER TABLE inactive_storages RENAME CONSTRAINT {old} TO {new}")
    for column in ("transfer_id", "datastore_id", "name", "login"):
        op.execute(f"ALTER INDEX ix_spare_storages_{column} RENAME TO ix_inactive_storages_{column}")


def _split_tenants() -> None:
    """Splits each row in two. Both keep the id, to which the sealed values and the labels on the cluster are bound."""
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
    for columns in (["datastore_id", "measure_at"], ["first_expiry"], ["phase"], ["workflow_id"]):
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

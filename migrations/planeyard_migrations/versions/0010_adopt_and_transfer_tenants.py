"""Adoption, transfers between projects, overrides, generators and the admission webhook"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    _add_adoption()
    _add_owners()
    for table in ("control_planes", "inactive_storages", "relocations", "transfers"):
        op.add_column(table, sa.Column("overrides", JSONB(), nullable=False, server_default="[]"))
    op.create_index(
        "ix_control_planes_overriding", "control_planes", ["id"], postgresql_where=sa.text("overrides <> '[]'")
    )
    op.add_column("clusters", sa.Column("generators", JSONB(), nullable=False, server_default="[]"))
    op.add_column("control_planes", sa.Column("generated", JSONB(), nullable=False, server_default="{}"))
    op.create_table(
        "admission_keys",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("sealed_keys", sa.LargeBinary(), nullable=False),
    )


def _add_adoption() -> None:
    op.add_column("control_planes", sa.Column("kamaji_pods", JSONB()))
    op.add_column("control_planes", sa.Column("unencrypted_after", sa.Text()))
    op.add_column(
        "control_planes", sa.Column("is_behind_cluster", sa.Boolean(), nullable=False, server_default="false")
    )
    op.create_table(
        "displaced_objects",
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("manifest", JSONB(), nullable=False),
    )


def _add_owners() -> None:
    op.add_column("control_planes", sa.Column("resource_controller", sa.Text()))
    op.add_column("tenants", sa.Column("names_its_owner", sa.Boolean(), nullable=False, server_default="false"))
    op.add_column("tenants", sa.Column("owned_since", sa.DateTime(timezone=True)))
    op.create_table(
        "former_owners",
        sa.Column("position", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("tenant_id", sa.Uuid(), sa.ForeignKey("tenants.id"), nullable=False, index=True),
        sa.Column("project_id", sa.Uuid(), sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("tenant_name", sa.Text(), nullable=False),
        sa.Column("tenant_external_id", sa.Text()),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
    )

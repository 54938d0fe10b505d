"""Rotations of keys, the holders of credentials, the manifests of plans, and inspections"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    _add_holders()
    _add_manifests()
    for name in ("retired_keys", "key_rotations", "healed_kinds"):
        op.add_column("control_planes", sa.Column(name, JSONB(), nullable=False, server_default="[]"))
    for name in ("has_retired_keys_inside", "has_manifest_record"):
        op.add_column("control_planes", sa.Column(name, sa.Boolean(), nullable=False, server_default="false"))
    op.add_column("control_planes", sa.Column("loaded_authentication", sa.Text()))
    op.create_table(
        "inspections",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("project_id", sa.Uuid()),
        sa.Column("question", JSONB(), nullable=False),
        sa.Column("sealed_answer", sa.LargeBinary()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        prefixes=["UNLOGGED"],
    )


def _add_holders() -> None:
    """Who issued an existing grant or key is known from the event of its creation, unless that has been pruned."""
    op.add_column("grants", sa.Column("name", sa.Text()))
    op.add_column("grants", sa.Column("key_id", sa.Uuid()))
    op.add_column("grants", sa.Column("key_name", sa.Text()))
    op.add_column("grants", sa.Column("is_from_old_ca", sa.Boolean(), nullable=False, server_default="false"))
    op.create_index("ix_grants_key_id", "grants", ["key_id"])
    op.add_column("api_keys", sa.Column("issuer_id", sa.Uuid()))
    op.execute(
        "UPDATE grants SET key_id = (actor ->> 'keyId')::uuid, key_name = actor ->> 'keyName' FROM events "
        "WHERE subject = grants.id::text AND type IN ('credential.created', 'join_token.created')"
    )
    op.execute(
        "UPDATE grants SET key_id = (requested_by ->> 'keyId')::uuid, key_name = requested_by ->> 'keyName' "
        "WHERE requested_by IS NOT NULL"
    )
    op.execute(
        "UPDATE api_keys SET issuer_id = (actor ->> 'keyId')::uuid FROM events "
        "WHERE subject = api_keys.id::text AND type = 'api_key.created'"
    )


def _add_manifests() -> None:
    op.create_table(
        "plan_manifests",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("sealed_manifests", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    for table, column in (("plans", "manifests_id"), ("control_planes", "plan_manifests_id")):
        op.add_column(table, sa.Column(column, sa.Uuid()))
        op.create_foreign_key(f"fk_{table}_{column}", table, "plan_manifests", [column], ["id"])
    op.create_index("ix_control_planes_plan_manifests_id", "control_planes", ["plan_manifests_id"])

"""Warm pools"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "pools",
        sa.Column("plan_id", sa.Uuid(), nullable=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("hits", "empty_misses", "different_misses")),
        sa.Column("message", sa.Text()),
        sa.Column("gave_way_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["plan_id"], ["plans.id"], name="fk_pools_plan_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("plan_id", name="pk_pools"),
    )
    op.add_column("plans", sa.Column("warm_pool", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("operations", sa.Column("warm", sa.Boolean(), nullable=False, server_default="false"))
    op.add_column("control_planes", sa.Column("pool_id", sa.Uuid()))
    op.add_column("control_planes", sa.Column("pool_digest", sa.Text()))
    op.add_column("control_planes", sa.Column("healthy_until", sa.DateTime(timezone=True)))
    op.create_foreign_key("fk_control_planes_pool_id", "control_planes", "plans", ["pool_id"], ["id"])
    op.create_index(
        "ix_control_planes_pool_id", "control_planes", ["pool_id"], postgresql_where=sa.text("pool_id IS NOT NULL")
    )
    op.create_index("ix_work_pools", "work", ["kind"], postgresql_where=sa.text("kind = 'pool'"))

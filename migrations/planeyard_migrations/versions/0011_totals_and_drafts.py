"""The totals of usage, the target of an operation, drafts of forms, and indexes for the overview"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0011"
down_revision = "0010"

_MAY_BE_UNHEALTHY = (
    "phase IN ('Provisioning', 'Updating', 'NotReady', 'Failed') OR phase <> 'Deleting' "
    """AND conditions @? '$[*] ? (@.status == "False" && @.type != "Ready")'"""
)


def upgrade() -> None:
    op.add_column("operations", sa.Column("target", sa.Text()))
    op.create_index("ix_operations_open", "operations", ["created_at"], postgresql_where=sa.text("finished_at IS NULL"))
    op.create_index("ix_control_planes_first_ready_at", "control_planes", ["first_ready_at"])
    op.create_index(
        "ix_control_planes_unhealthy", "control_planes", ["id"], postgresql_where=sa.text(_MAY_BE_UNHEALTHY)
    )
    op.create_table(
        "usage_days",
        sa.Column("start", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("total", JSONB(), nullable=False),
        sa.Column("stored_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_closed", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "drafts",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column(
            "api_key_id", sa.Uuid(), sa.ForeignKey("api_keys.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("sealed_form", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )

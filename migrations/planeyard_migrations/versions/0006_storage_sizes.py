"""The sizes of the tenants on an etcd at one revision"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "storage_sizes",
        sa.Column("datastore_id", sa.Uuid(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("sizes", postgresql.JSONB(), nullable=False),
        sa.Column("used_bytes", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["datastore_id"], ["datastores.id"], name="fk_storage_sizes_datastore_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("datastore_id", name="pk_storage_sizes"),
    )

"""The addresses of a control plane's ready replicas"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("control_planes", sa.Column("replica_urls", postgresql.JSONB(), nullable=False, server_default="[]"))

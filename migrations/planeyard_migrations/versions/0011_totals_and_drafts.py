"""The totals of usage, an operation's target and recovery, drafts of forms, and what keeps counts quick"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0011"
down_revision = "0010"

_MAY_BE_UNHEALTHY = (
    "phase IN ('Provisioning', 'Updating', 'NotReady', 'Failed') OR phase <> 'Deleting' "
    """AND conditions @? '$[*] ? (@.status == "False" && @.type != "Ready")'"""
)
_SUMMARIZE = """
    INSERT INTO tenant_summaries
    SELECT t.id, t.position, t.project_id, t.plan_id, c.cluster_id,
        CASE WHEN c.admitted_at IS NOT NULL THEN c.datastore_id END,
        c.plan_edition, t.wanted_replicas, t.deleted_at IS NOT NULL, c.replicas > 0, t.names_its_owner, t.managed_by,
        c.phase, c.running_version, coalesce(own, inherited),
        CASE WHEN t.managed_by = 'api' AND own IS NULL THEN string_to_array(substr(inherited, 2), '.')::integer[] END,
        t.name, t.external_id
    FROM tenants t JOIN control_planes c USING (id), LATERAL (
        SELECT t.spec #>> '{kubernetes,version}',
            coalesce(c.plan_spec #>> '{kubernetes,version}', c.defaults #>> '{kubernetes,version}')
    ) versions (own, inherited)
"""
_SOURCES = {
    "tenants": "INSERT OR UPDATE OF project_id, plan_id, wanted_replicas, deleted_at, names_its_owner, managed_by, "
    "spec, name, external_id, position",
    "control_planes": "UPDATE OF cluster_id, admitted_at, datastore_id, plan_edition, replicas, phase, "
    "running_version, plan_spec, defaults",
}


def upgrade() -> None:
    op.add_column("operations", sa.Column("target", sa.Text()))
    op.add_column("operations", sa.Column("recovered_at", sa.DateTime(timezone=True)))
    _add_summaries()
    _add_counts(
        "cluster_counts", "tenant_summaries", {"cluster_id": sa.Uuid()}, "NOT is_deleted AND datastore_id IS NOT NULL"
    )
    _add_counts("rollout_counts", "rollout_tenants", {"rollout_id": sa.Uuid(), "state": sa.String(32)}, "true")
    for table, column in (("operations", "state"), ("operations", "kind"), ("events", "type")):
        op.create_index(f"ix_{table}_{column}_position", table, [column, "position"])
    op.create_index("ix_tenants_managed_by", "tenants", ["managed_by"])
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


def _add_summaries() -> None:
    summaries = op.create_table(
        "tenant_summaries",
        sa.Column("id", sa.Uuid(), sa.ForeignKey("tenants.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.BigInteger(), nullable=False, unique=True),
        *(sa.Column(name, sa.Uuid(), nullable=False) for name in ("project_id", "plan_id", "cluster_id")),
        sa.Column("datastore_id", sa.Uuid()),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("plan_edition", "wanted_replicas")),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("is_deleted", "has_pods", "names_its_owner")),
        *(sa.Column(name, sa.String(32), nullable=False) for name in ("managed_by", "phase")),
        *(sa.Column(name, sa.Text()) for name in ("running_version", "wanted_version")),
        sa.Column("followed_version", sa.ARRAY(sa.Integer())),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("external_id", sa.Text()),
    )
    for columns, which in (
        (["project_id", "position"], None),
        (["plan_id", "plan_edition"], sa.text("NOT is_deleted")),
        (["plan_id", "followed_version"], sa.text("NOT is_deleted")),
        (["phase", "running_version"], sa.text("NOT is_deleted")),
    ):
        op.create_index(f"ix_tenant_summaries_{'_'.join(columns)}", "tenant_summaries", columns, postgresql_where=which)
    changes = ", ".join(f"{column.name} = excluded.{column.name}" for column in summaries.columns[1:])
    op.execute(f"""
        CREATE FUNCTION summarize_tenant() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            {_SUMMARIZE} WHERE t.id = NEW.id
            ON CONFLICT (id) DO UPDATE SET {changes} WHERE tenant_summaries IS DISTINCT FROM excluded;
            RETURN NULL;
        END $$
    """)
    for table, events in _SOURCES.items():
        op.execute(
            f"CREATE TRIGGER summarize AFTER {events} ON {table} FOR EACH ROW EXECUTE FUNCTION summarize_tenant()"
        )
    # The triggers come first, since their locks keep a running worker from changing a row that has been copied.
    op.execute(f"{_SUMMARIZE} ORDER BY t.position")


def _add_counts(table: str, source: str, columns: dict[str, sa.types.TypeEngine[Any]], is_counted: str) -> None:
    op.create_table(
        table,
        sa.Column("position", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("count", sa.Integer(), nullable=False),
        *(sa.Column(name, kind, nullable=False, index=name.endswith("_id")) for name, kind in columns.items()),
    )
    group = ", ".join(columns)
    adding = f"INSERT INTO {table} ({group}, count) SELECT {group}"
    op.execute(f"""
        CREATE FUNCTION keep_{table}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            {adding}, sum(change) FROM (
                SELECT OLD.*, -1 AS change WHERE TG_OP <> 'INSERT' UNION ALL SELECT NEW.*, 1 WHERE TG_OP <> 'DELETE'
            ) changes WHERE {is_counted} GROUP BY {group} HAVING sum(change) <> 0;
            RETURN NULL;
        END $$
    """)
    events = "INSERT OR UPDATE OR DELETE"
    op.execute(f"CREATE TRIGGER count AFTER {events} ON {source} FOR EACH ROW EXECUTE FUNCTION keep_{table}()")
    op.execute(f"{adding}, count(*) FROM {source} WHERE {is_counted} GROUP BY {group}")

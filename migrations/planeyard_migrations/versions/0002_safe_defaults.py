"""Kept data, evidence for usage, and the room in datastores"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"

_TIME = sa.DateTime(timezone=True)
_DEPLOYMENT = "controlPlane.deployment"
_COMPONENTS = ("apiServer", "controllerManager", "scheduler")
# These lists used to replace a plan's, and from now on merge with it.
_LISTS = {
    **{f"extraArgs.{name}": f"{_DEPLOYMENT}.extraArgs.{name}" for name in (*_COMPONENTS, "kine")},
    **{f"additionalVolumeMounts.{name}": f"{_DEPLOYMENT}.additionalVolumeMounts.{name}" for name in _COMPONENTS},
    **{f"additional{name}": f"{_DEPLOYMENT}.additional{name}" for name in ("Containers", "InitContainers", "Volumes")},
    **{f"konnectivity.{name}.extraArgs": f"addons.konnectivity.{name}.extraArgs" for name in ("server", "agent")},
    "additionalPorts": "controlPlane.service.additionalPorts",
}


def upgrade() -> None:
    # Each column is optional or has a default, for the rows that exist.
    added: dict[str, list[sa.Column[Any]]] = {
        "tenants": [
            sa.Column("purging", sa.Boolean(), nullable=False, server_default=sa.false()),
            sa.Column("erased_at", _TIME),
            sa.Column("resource_uid", sa.Text()),
            sa.Column("held_until", _TIME),
            sa.Column("probes_blocked", sa.Boolean(), nullable=False, server_default=sa.false()),
            sa.Column("observed_at", _TIME),
            sa.Column("is_serving", sa.Boolean(), nullable=False, server_default=sa.false()),
        ],
        "reservations": [sa.Column("yields", sa.Boolean(), nullable=False, server_default=sa.false())],
        "clusters": [sa.Column("uid", sa.Text()), sa.Column("sealed_catalog", sa.LargeBinary())],
        "datastores": [sa.Column(name, sa.BigInteger()) for name in ("used_bytes", "limit_bytes", "compacted_bytes")],
        "backups": [sa.Column("spare_id", sa.Uuid()), sa.Column("plan_id", sa.Uuid())],
        "transfers": [sa.Column("source_is_saved", sa.Boolean(), nullable=False, server_default=sa.false())],
        "grants": [sa.Column("requested_by", postgresql.JSONB(none_as_null=True))],
        "usage_spans": [
            sa.Column("cause", sa.String(length=32)),
            sa.Column("settled", sa.Boolean(), nullable=False, server_default=sa.true()),
            sa.Column("replicas", sa.Integer(), nullable=False, server_default="0"),
            sa.Column("storage_bytes", sa.BigInteger(), nullable=False, server_default="0"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.create_foreign_key(op.f("fk_backups_plan_id"), "backups", "plans", ["plan_id"], ["id"])
    is_kept = sa.text("deleted_at IS NOT NULL AND erased_at IS NULL")
    op.create_index("ix_tenants_kept", "tenants", ["position"], postgresql_where=is_kept)
    op.create_index("ix_usage_spans_unsettled", "usage_spans", ["tenant_id"], postgresql_where=sa.text("NOT settled"))
    op.execute("UPDATE backups SET plan_id = tenants.plan_id FROM tenants WHERE tenants.id = backups.tenant_id")
    # A deletion that has been accepted may have erased part of the data already, so it goes on to the end.
    op.execute(
        "UPDATE tenants SET purging = true, erased_at = deleted_at WHERE phase = 'Deleting' AND retained_until IS NULL"
    )
    _keep_effective_specs()


def _keep_effective_specs() -> None:
    """Writes into each tenant's spec, as `removeFromPlan`, the plan's items that its own lists have left out."""
    connection = op.get_bind()
    tenants = sa.text("SELECT id, spec, plan_spec FROM tenants WHERE deleted_at IS NULL AND spec <> '{}'")
    for tenant_id, spec, plan in connection.execute(tenants).all():
        removals = [
            f"{name}:{item}"
            for name, path in _LISTS.items()
            if (own := _at(spec, path)) is not None
            for item in sorted(_names(_at(plan, path) or []) - _names(own))
        ]
        if removals:
            storing = sa.text("UPDATE tenants SET spec = CAST(:spec AS jsonb) WHERE id = :id")
            connection.execute(storing, {"id": tenant_id, "spec": json.dumps(spec | {"removeFromPlan": removals})})


def _at(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = (document or {}).get(key)
    return document


def _names(items: list[Any]) -> set[str]:
    flags = (item for item in items if isinstance(item, str) and item.startswith("-"))
    named = {item["name"] for item in items if isinstance(item, dict)}
    return named | {flag.lstrip("-").partition("=")[0].replace("_", "-") for flag in flags}

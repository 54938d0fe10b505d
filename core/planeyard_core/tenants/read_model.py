"""Shows a tenant to a caller.

Reads are most of a portal's requests, so they take plain columns in one statement, and build no ORM object.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import Text, bindparam, func, literal_column, select
from sqlalchemy.orm import Session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.repository import IS_KEPT
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.base import Document
from planeyard_core.models.late_advice import with_late_advice
from planeyard_core.models.member_messages import for_members
from planeyard_core.models.requests import etag_of
from planeyard_core.operations.repository import OPERATION_COLUMNS, OperationRecord, operation_view
from planeyard_core.operations.tables import OperationRow
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.tenants.filters import AUTO_UPGRADE, IS_BEHIND, WINDOW
from planeyard_core.tenants.repository import IS_LISTED, full_schedule
from planeyard_core.tenants.schemas import Tenant, TenantStatus
from planeyard_core.tenants.tables import FILES, SummaryRow, TenantRow


class TenantRecord(NamedTuple):
    """Holds what is shown of a tenant. A field is the column of its name, unless `_DERIVED` has it."""

    position: int
    id: UUID
    name: str
    project: str
    plan: str
    external_id: str | None
    labels: Document
    deletion_protection: bool
    managed_by: str
    generation: int
    revision: int
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
    spec: Document
    sealed_files: bytes | None
    pod_security: str
    storage_quota: str | None
    backup_schedule: Document | None
    maintenance_window: Document | None
    auto_upgrade: bool
    behind_plan: bool
    asleep: bool
    suspension: str | None
    # The rest comes from the control plane's row.
    cluster: str
    region: str | None
    datastore: str
    admitted_at: datetime | None
    retained_until: datetime | None
    plan_spec: Document
    defaults: Document
    phase: str
    endpoint: str | None
    running_version: str | None
    replicas: int
    ready_replicas: int
    nodes: int
    ready_nodes: int
    namespace: str
    resource_name: str
    storage_bytes: int | None
    storage_measured_at: datetime | None
    served_node_ports: Document
    certificates: list[Document]
    key_rotations: list[Document]
    conditions: list[Document]


_NO_SPEC, _NO_FILES = TenantControlPlaneSpec(), Files().view()
_DERIVED = {
    "project": ProjectRow.name,
    "plan": PlanRow.name,
    "cluster": ClusterRow.name,
    "region": ClusterRow.settings.op("->>", return_type=Text)(literal_column("'region'")),
    "maintenance_window": WINDOW,
    "auto_upgrade": AUTO_UPGRADE,
    "behind_plan": IS_BEHIND,
    "datastore": DataStoreRow.name,
    "pod_security": func.coalesce(TenantRow.pod_security, ControlPlaneRow.plan_pod_security),
    "storage_quota": func.coalesce(TenantRow.storage_quota, ControlPlaneRow.plan_storage_quota),
    "backup_schedule": func.coalesce(TenantRow.backup_schedule, ControlPlaneRow.plan_backup_schedule),
}
_COLUMNS: dict[str, Any] = {**ControlPlaneRow.__table__.columns, **TenantRow.__table__.columns, **_DERIVED}
_TENANTS = (
    select(*(_COLUMNS[name].label(name) for name in TenantRecord._fields), *OPERATION_COLUMNS)
    .join_from(TenantRow, TenantRow.control_plane)
    .join(SummaryRow, SummaryRow.id == TenantRow.id)
    .join(TenantRow.project)
    .join(TenantRow.plan)
    .join(ControlPlaneRow.cluster)
    .join(ControlPlaneRow.datastore)
    .join(OperationRow, (OperationRow.tenant_id == TenantRow.id) & (OperationRow.generation == TenantRow.generation))
)
LISTED_TENANTS, DELETED_TENANTS = _TENANTS.where(IS_LISTED), _TENANTS.where(IS_KEPT)
_BY_ID = _TENANTS.where(TenantRow.id == bindparam("tenant"))


def read_tenant(session: Session, vault: Vault, tenant_id: UUID, *, with_operation: bool) -> Tenant:
    """Shows a tenant as this transaction has it. It does not check that the caller may see the tenant."""
    session.flush()
    found = session.connection().execute(_BY_ID, {"tenant": tenant_id}).one()
    return tenant_view(found, vault, for_member=member_of(session) is not None, with_operation=with_operation)


def tenant_view(found: Sequence[Any], vault: Vault, *, for_member: bool, with_operation: bool = True) -> Tenant:
    """Builds the view from `found`, which is a result row of `LISTED_TENANTS` or `DELETED_TENANTS`."""
    split = len(TenantRecord._fields)
    row, operation = TenantRecord(*found[:split]), OperationRecord(*found[split:])
    if for_member:
        conditions = list(map(for_members, row.conditions))
    else:
        conditions = with_late_advice(row.conditions, operation.created_at, utc_now())
    status = TenantStatus(
        phase=row.phase,
        endpoint=row.endpoint,
        version=row.running_version,
        replicas=row.replicas,
        ready_replicas=row.ready_replicas,
        nodes=row.nodes,
        ready_nodes=row.ready_nodes,
        cluster=row.cluster,
        namespace=row.namespace,
        resource_name=row.resource_name,
        data_store=row.datastore if row.admitted_at else "",
        storage_bytes=row.storage_bytes,
        storage_measured_at=row.storage_measured_at,
        node_ports=row.served_node_ports,
        certificates=row.certificates,
        rotations=row.key_rotations,
        conditions=conditions,
    )
    return Tenant(
        id=row.id,
        name=row.name,
        project=row.project,
        plan=row.plan,
        behind_plan=row.behind_plan,
        cluster=row.cluster,
        region=row.region,
        external_id=row.external_id,
        labels=row.labels,
        deletion_protection=row.deletion_protection,
        managed_by=row.managed_by,
        generation=row.generation,
        etag=etag_of(row.id, row.revision),
        created_at=row.created_at,
        updated_at=row.updated_at,
        deleted_at=row.deleted_at,
        retained_until=row.retained_until,
        spec=TenantControlPlaneSpec.parse(row.spec) if row.spec else _NO_SPEC,
        effective_spec=effective_spec(row.defaults, row.plan_spec, row.spec, row.id),
        files=vault.open(FILES, row.id, row.sealed_files).view() if row.sealed_files else _NO_FILES,
        pod_security=row.pod_security,
        storage_quota=row.storage_quota,
        backup_schedule=full_schedule(row.backup_schedule),
        maintenance_window=row.maintenance_window,
        auto_upgrade=row.auto_upgrade,
        asleep=row.asleep,
        suspended=row.suspension is not None,
        status=status,
        operation=operation_view(operation, for_member=for_member) if with_operation else None,
    )

"""Showing a tenant to a caller.

Reads are most of a portal's requests, so they take plain columns in one statement, and build no ORM object.
"""

from collections import namedtuple
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import select

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.member_messages import for_members
from planeyard_core.operations.repository import OperationColumns, operation_view
from planeyard_core.operations.tables import OperationRow
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.tenants.repository import (
    IS_KEPT,
    IS_LISTED,
    etag_of,
    own_files,
    pod_security_of,
    quota_of,
    schedule_of,
    spec_of,
)
from planeyard_core.tenants.schemas import Tenant, TenantStatus
from planeyard_core.tenants.tables import TenantRow


class _Names(NamedTuple):
    project: str
    plan: str
    cluster: str
    datastore: str


_NO_SPEC, _NO_FILES = TenantControlPlaneSpec(), Files().view()
_SHOWN = """
    position id name external_id labels deletion_protection managed_by generation revision created_at updated_at
    admitted_at spec plan_spec defaults sealed_files pod_security plan_pod_security storage_quota plan_storage_quota
    backup_schedule plan_backup_schedule asleep suspension phase endpoint running_version replicas ready_replicas nodes
    ready_nodes namespace resource_name storage_bytes storage_measured_at served_node_ports certificates conditions
    deleted_at retained_until
"""
_TenantColumns = namedtuple("_TenantColumns", _SHOWN)  # type: ignore[misc]
_NAMED = (ProjectRow, PlanRow, ClusterRow, DataStoreRow)

_TENANTS = (
    select(
        *(getattr(TenantRow, name) for name in _SHOWN.split()),
        *(row.name for row in _NAMED),
        *OperationRow.__table__.columns,
    )
    .join(TenantRow.project)
    .join(TenantRow.plan)
    .join(TenantRow.cluster)
    .join(TenantRow.datastore)
    .join(OperationRow, (OperationRow.tenant_id == TenantRow.id) & (OperationRow.generation == TenantRow.generation))
)
LISTED_TENANTS, DELETED_TENANTS = _TENANTS.where(IS_LISTED), _TENANTS.where(IS_KEPT)


def view_of_columns(found: Sequence[Any], vault: Vault, *, for_member: bool) -> Tenant:
    """For a result of `LISTED_TENANTS` or `DELETED_TENANTS`."""
    names_at = len(_TenantColumns._fields)
    operation_at = names_at + len(_NAMED)
    row, operation = _TenantColumns(*found[:names_at]), OperationColumns(*found[operation_at:])
    names = _Names(*found[names_at:operation_at])
    return _view(cast(TenantRow, row), names, vault, cast(OperationRow, operation), for_member)


def tenant_view(row: TenantRow, vault: Vault, operation: OperationRow | None, *, for_member: bool) -> Tenant:
    names = _Names(row.project.name, row.plan.name, row.cluster.name, row.datastore.name)
    return _view(row, names, vault, operation, for_member)


def _view(row: TenantRow, names: _Names, vault: Vault, operation: OperationRow | None, for_member: bool) -> Tenant:
    status = TenantStatus(
        phase=row.phase,
        endpoint=row.endpoint,
        version=row.running_version,
        replicas=row.replicas,
        ready_replicas=row.ready_replicas,
        nodes=row.nodes,
        ready_nodes=row.ready_nodes,
        cluster=names.cluster,
        namespace=row.namespace,
        resource_name=row.resource_name,
        data_store=names.datastore if row.admitted_at else "",
        storage_bytes=row.storage_bytes,
        storage_measured_at=row.storage_measured_at,
        node_ports=row.served_node_ports,
        certificates=row.certificates or [],
        conditions=list(map(for_members, row.conditions)) if for_member else row.conditions,
    )
    return Tenant(
        id=row.id,
        name=row.name,
        project=names.project,
        plan=names.plan,
        external_id=row.external_id,
        labels=row.labels,
        deletion_protection=row.deletion_protection,
        managed_by=row.managed_by,
        generation=row.generation,
        etag=etag_of(row),
        created_at=row.created_at,
        updated_at=row.updated_at,
        deleted_at=row.deleted_at,
        retained_until=row.retained_until,
        spec=TenantControlPlaneSpec.parse(row.spec) if row.spec else _NO_SPEC,
        effective_spec=spec_of(row),
        files=own_files(row, vault).view() if row.sealed_files else _NO_FILES,
        pod_security=pod_security_of(row),
        storage_quota=quota_of(row),
        backup_schedule=schedule_of(row),
        asleep=row.asleep,
        suspended=row.suspension is not None,
        status=status,
        operation=operation_view(operation, for_member=for_member) if operation else None,
    )

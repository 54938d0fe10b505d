"""Keeps the rows of TenantControlPlanes that were applied with kubectl. The resource owns the spec; the rows follow."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import WrongStateError
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.projects.repository import reopen_project
from planeyard_core.tenants.creation import new_applied_row
from planeyard_core.tenants.deletion import bring_back
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import launch, queue


def living_control_plane(session: Session, namespace: str, name: str) -> UUID | None:
    return session.scalar(
        select(ControlPlaneRow.id).filter_by(namespace=namespace, resource_name=name, deleted_at=None)
    )


def had_resource(session: Session, tenant_id: UUID, namespace: str, name: str) -> bool:
    """Returns whether the tenant has or had this resource, even if the tenant has been erased."""
    return bool(
        session.scalar(select(ControlPlaneRow.id).filter_by(id=tenant_id, namespace=namespace, resource_name=name))
    )


def register(session: Session, namespace: str, name: str) -> None:
    """Gives a resource a tenant and a control plane, unless it has them. A worker then reads its spec."""
    if _lock_name(session, namespace, name) is None:
        row = new_applied_row(session, namespace, name)
        session.add(row)
        session.flush()
        launch(session, row)


def kept_tenants(session: Session, namespace: str, name: str) -> list[ControlPlaneRow]:
    """Returns the control planes of the deleted tenants that a resource of this name could bring back, newest first."""
    rows = select(ControlPlaneRow).filter_by(namespace=namespace, resource_name=name).join(ControlPlaneRow.tenant)
    kept = rows.where(
        TenantRow.managed_by == ManagedBy.KUBERNETES,
        TenantRow.deleted_at.is_not(None),
        ControlPlaneRow.retained_until > utc_now(),
    )
    return list(session.scalars(kept.order_by(TenantRow.position.desc())))


def revive(session: Session, row: TenantRow) -> None:
    """Undeletes the tenant of a resource that was applied again. Its reservations follow once it has its new spec."""
    if _lock_name(session, row.control_plane.namespace, row.control_plane.resource_name):
        raise WrongStateError("NameTaken", "The resource has become a new tenant meanwhile.")
    reopen_project(session, row.project)
    bring_back(session, row)
    queue(session, row, OperationKind.UNDELETE)


def _lock_name(session: Session, namespace: str, name: str) -> UUID | None:
    """Locks the resource's name, and returns the id of the living control plane that has it, if any."""
    advisory_lock(session, f"resource/{namespace}/{name}")
    return living_control_plane(session, namespace, name)

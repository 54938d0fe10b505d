"""The rows of TenantControlPlanes that were applied with kubectl. The resource owns the spec; the row follows it."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.models.operation import OperationKind
from planeyard_core.services.placement import place_resource
from planeyard_core.services.tenant_writer import launch, queue, touch
from planeyard_core.store.database import take_turns
from planeyard_core.store.tables import TenantRow


def living_tenant(session: Session, namespace: str, name: str) -> UUID | None:
    return session.scalar(select(TenantRow.id).filter_by(namespace=namespace, resource_name=name, deleted_at=None))


def had_resource(session: Session, tenant_id: UUID, namespace: str, name: str) -> bool:
    """Also true of a tenant that has been erased."""
    return bool(session.scalar(select(TenantRow.id).filter_by(id=tenant_id, namespace=namespace, resource_name=name)))


def register(session: Session, namespace: str, name: str) -> None:
    """Gives a resource a row, unless it has one. A worker then reads its spec."""
    take_turns(session, f"resource/{namespace}/{name}")
    if living_tenant(session, namespace, name) is None:
        row = place_resource(session, namespace, name)
        session.add(row)
        session.flush()
        launch(session, row)


def retain(session: Session, row: TenantRow, until: datetime) -> None:
    """Its resource has gone. One that was never valid has no data to keep."""
    row.retained_until = until if row.admitted_at else None
    row.replicas = row.ready_replicas = 0
    row.served_node_ports = {}
    touch(row)
    queue(session, row, OperationKind.DELETE)


def revive(session: Session, row: TenantRow) -> None:
    """Its reservations follow once it has its new spec."""
    row.retained_until = None
    touch(row)
    queue(session, row, OperationKind.UPDATE)

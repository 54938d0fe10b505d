"""Keeps what the way back to Kamaji needs, and gives up the rows of tenants whose data and pods are to stay."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from planeyard_core.adoption.tables import DisplacedObjectRow
from planeyard_core.control_planes.removal import note_deleted, note_erased
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.operations.repository import supersede_operation
from planeyard_core.operations.schemas import OperationKind, OperationState
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.spec.resource import RecordedTenant
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.repository import note_no_pod


def save_displaced(session: Session, manifest: Document) -> None:
    session.merge(DisplacedObjectRow(kind=manifest["kind"], name=manifest["metadata"]["name"], manifest=manifest))


def displaced_objects(session: Session) -> list[Document]:
    return list(session.scalars(select(DisplacedObjectRow.manifest).order_by(DisplacedObjectRow.name)))


def forget_displaced(session: Session) -> None:
    session.execute(delete(DisplacedObjectRow))


def living_on(session: Session, cluster_id: UUID) -> list[ControlPlaneRow]:
    living = select(ControlPlaneRow).filter_by(cluster_id=cluster_id, deleted_at=None)
    return list(session.scalars(living.order_by(ControlPlaneRow.namespace, ControlPlaneRow.resource_name)))


def adoptions(session: Session, tenant_ids: Collection[UUID]) -> list[tuple[UUID, OperationState, str]]:
    """Returns the state and the stage of each of these tenants' adoptions that is still its newest operation."""
    operation = OperationRow
    newest = select(operation.tenant_id, operation.state, operation.stage).join(TenantRow)
    newest = newest.where(operation.generation == TenantRow.generation, operation.kind == OperationKind.ADOPT)
    return [
        (tenant_id, state, stage)
        for tenant_id, state, stage in session.execute(newest.where(TenantRow.id.in_(tenant_ids)))
    ]


def is_behind(session: Session, row: TenantRow, recorded: RecordedTenant) -> bool:
    """Says whether the tenant's resource shows a change that the rows have forgotten."""
    if recorded.generation > row.generation or recorded.revision > row.revision:
        return True
    # A change since the restore may have been given the number of one that was forgotten.
    operation = OperationRow
    since = select(operation.id, operation.generation, operation.kind).filter_by(tenant_id=row.id)
    found = session.execute(since.where(operation.generation >= recorded.generation)).all()
    is_other = any(one.generation == recorded.generation and one.id != recorded.operation_id for one in found)
    is_mended = any(one.generation > recorded.generation and one.kind == OperationKind.ADOPT for one in found)
    return is_other and not is_mended


def give_up(session: Session, row: TenantRow) -> None:
    """Records the tenant as erased, and touches nothing of it. The caller holds the control plane's lock."""
    plane, now = row.control_plane, utc_now()
    supersede_operation(session, row)
    plane.phase, plane.purging, plane.owns_storage = Phase.DELETING, True, False
    note_no_pod(session, row)
    note_deleted(session, plane, now, None)
    note_erased(session, plane, now, left_behind=False)
    work.forget(session, [row.id])


def known_control_plane(session: Session, plane_id: UUID | None, resource_uid: str) -> ControlPlaneRow | None:
    """One that has just been adopted has no id on the cluster yet, and is found by its resource."""
    if plane_id:
        return session.get(ControlPlaneRow, plane_id)
    return session.scalar(select(ControlPlaneRow).filter_by(resource_uid=resource_uid, deleted_at=None))

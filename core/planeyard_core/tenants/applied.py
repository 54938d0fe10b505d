"""Keeps the rows of TenantControlPlanes that were applied with kubectl. The resource owns the spec; the rows follow."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.reservations import reserve
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.manifests.resources import Asked
from planeyard_core.models.merge import merge, nested
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.pki.identity import Identity
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import reopen_project
from planeyard_core.spec.merging.layers import REPLICAS
from planeyard_core.tenants.creation import new_applied_row
from planeyard_core.tenants.deletion import bring_back
from planeyard_core.tenants.limits import enforce_limits, placement_faults
from planeyard_core.tenants.ownership import take_named_owner
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter, launch, queue
from planeyard_core.workflows.schemas import TransferOptions


def living_control_plane(session: Session, namespace: str, name: str) -> UUID | None:
    return session.scalar(
        select(ControlPlaneRow.id).filter_by(namespace=namespace, resource_name=name, deleted_at=None)
    )


def had_resource(session: Session, tenant_id: UUID, namespace: str, name: str) -> bool:
    """Returns whether the tenant has or had this resource, even if the tenant has been erased."""
    return bool(
        session.scalar(select(ControlPlaneRow.id).filter_by(id=tenant_id, namespace=namespace, resource_name=name))
    )


def register(session: Session, namespace: str, name: str, project: str | None = None) -> None:
    """Gives a resource a tenant and a control plane, unless it has them. A worker then reads its spec."""
    if lock_name(session, namespace, name) is None:
        row = new_applied_row(session, namespace, name, project)
        session.add(row)
        session.flush()
        launch(session, row)


def is_in_force(row: TenantRow, asked: Asked) -> bool:
    settings = asked.settings
    wanted = (settings.spec.document(), settings.labels, settings.pod_security, settings.storage_quota)
    return (
        wanted == (row.spec, row.labels, row.pod_security, row.storage_quota)
        and settings.external_id == row.external_id
        and settings.project in (None, row.project.name)
        and settings.plan in (None, row.plan.name)
        and (row.names_its_owner or not (settings.project or settings.plan))
    )


def admit_resource(session: Session, vault: Vault, row: TenantRow, asked: Asked, identity: Identity) -> None:
    take_named_owner(session, row, asked.settings.project, asked.settings.plan)
    TenantWriter(session, vault).admit(row, asked.settings, identity)


def follow_resource(session: Session, vault: Vault, row: TenantRow, asked: Asked) -> None:
    """Edits the tenant as its resource asks, and brings it back if it had been deleted."""
    settings, was_retained, old_plan = asked.settings, row.deleted_at is not None, row.plan
    uncounted = [merge(spec, nested(REPLICAS, None)) for spec in (row.spec, settings.spec.document())]
    if was_retained:
        _revive(session, row)
    is_new = take_named_owner(session, row, settings.project, settings.plan) or was_retained
    kind = OperationKind.SCALE if uncounted[0] == uncounted[1] else OperationKind.UPDATE
    TenantWriter(session, vault).edit(row, settings, kind, TransferOptions.from_annotations(asked.annotations))
    if row.plan is not old_plan and (faults := placement_faults(row)):
        raise InvalidError.of(faults)
    enforce_limits(session, row, is_new=is_new, has_new_plan=row.plan is not old_plan)
    if was_retained:
        reserve(session, row.control_plane)


def kept_tenants(session: Session, namespace: str, name: str) -> list[ControlPlaneRow]:
    """Returns the control planes of the deleted tenants that a resource of this name could bring back, newest first."""
    rows = select(ControlPlaneRow).filter_by(namespace=namespace, resource_name=name).join(ControlPlaneRow.tenant)
    kept = rows.where(
        TenantRow.managed_by == ManagedBy.KUBERNETES,
        TenantRow.deleted_at.is_not(None),
        ControlPlaneRow.retained_until > utc_now(),
    )
    return list(session.scalars(kept.order_by(TenantRow.position.desc())))


def _revive(session: Session, row: TenantRow) -> None:
    """Undeletes the tenant of a resource that was applied again. Its reservations follow once it has its new spec."""
    if lock_name(session, row.control_plane.namespace, row.control_plane.resource_name):
        raise WrongStateError("NameTaken", "The resource has become a new tenant meanwhile.")
    reopen_project(session, row.project)
    bring_back(session, row)
    queue(session, row, OperationKind.UNDELETE)


def lock_name(session: Session, namespace: str, name: str) -> UUID | None:
    """Locks the resource's name, and returns the id of the living control plane that has it, if any."""
    advisory_lock(session, f"resource/{namespace}/{name}")
    return living_control_plane(session, namespace, name)

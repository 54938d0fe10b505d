"""Starts a move, a restore or a clone, and records its storage. Whoever writes here holds the control plane's lock."""

from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.overrides import place_overrides
from planeyard_core.control_planes.placement import count_incoming
from planeyard_core.control_planes.schemas import Inheritance
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.credentials.repository import revoke_join_tokens
from planeyard_core.datastores.repository import get_datastore, public_spec
from planeyard_core.datastores.rules import why_not_copyable
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import start_workflow
from planeyard_core.workflows.schemas import TransferOptions, WorkflowKind
from planeyard_core.workflows.tables import InactiveStorageRow, TransferRow, WorkflowRow


def start_transfer(
    session: Session,
    vault: Vault,
    tenant: TenantRow,
    target: DataStoreRow,
    options: TransferOptions,
    *,
    field: str,
    chosen_before: str | None,
    backup_id: UUID | None = None,
) -> TransferRow:
    """Starts the workflow and adds its transfer row.

    Errors name `field`, which is where the caller named the target.
    """
    plane = tenant.control_plane
    for store in (plane.datastore, target):
        if cause := why_not_copyable(spec_of(plane), public_spec(store).driver):
            raise InvalidError.at(field, f"'{store.name}' {cause}")
    require_transfer_can_start(tenant)
    if target.id != plane.datastore.id:
        count_incoming(session, plane, target, field)
    from_backup = WorkflowKind.CLONE if plane.inheritance else WorkflowKind.RESTORE
    workflow = start_workflow(session, tenant, from_backup if backup_id else WorkflowKind.MOVE)
    transfer = TransferRow(
        id=workflow.id,
        workflow=workflow,
        backup_id=backup_id,
        source_id=plane.datastore.id,
        target_id=target.id,
        overrides=place_overrides(session, vault, plane, target),
        chosen_before=chosen_before,
        accept_client_restart=options.accept_client_restart,
        copy_seconds=options.copy_seconds,
        # A clone has had no data before.
        source_is_saved=workflow.kind == WorkflowKind.CLONE,
    )
    session.add(transfer)
    return transfer


def require_transfer_can_start(tenant: TenantRow) -> None:
    plane = tenant.control_plane
    if plane.first_ready_at is None and plane.inheritance is None:
        message = "The tenant has never been Ready. Wait until it is, or delete it and make another."
        raise WrongStateError("TenantNeverReady", message)


def get_transfer(session: Session, workflow_id: UUID) -> TransferRow:
    return session.get_one(TransferRow, workflow_id)


def highest_revision(session: Session, tenant_id: UUID) -> int:
    """Returns the highest revision that the tenant's clients may have seen, according to any of its transfers."""
    return session.scalars(select(func.max(TransferRow.revision)).where(_is_of(tenant_id))).one()


def add_inactive_storage(
    session: Session, transfer_id: UUID, store_id: UUID, name: str, login: str, overrides: list[Document]
) -> InactiveStorageRow:
    row = InactiveStorageRow(
        id=uuid4(),
        transfer_id=transfer_id,
        datastore_id=store_id,
        name=name,
        login=login,
        overrides=overrides,
        is_source=False,
    )
    session.add(row)
    return row


def get_inactive_storage(session: Session, storage_id: UUID) -> InactiveStorageRow:
    return session.get_one(InactiveStorageRow, storage_id)


def inactive_storages(session: Session, transfer_id: UUID) -> list[InactiveStorageRow]:
    return list(session.scalars(select(InactiveStorageRow).filter_by(transfer_id=transfer_id)))


def old_storage(session: Session, transfer_id: UUID) -> InactiveStorageRow | None:
    """Returns the storage that the transfer has switched away from, unless that has been erased."""
    return session.scalar(select(InactiveStorageRow).filter_by(transfer_id=transfer_id, is_source=True, erased_at=None))


def has_inactive_storage(session: Session, tenant_id: UUID) -> bool:
    its = select(InactiveStorageRow.id).join(TransferRow).where(_is_of(tenant_id))
    return bool(session.scalar(its.where(InactiveStorageRow.erased_at.is_(None)).limit(1)))


def swap_storage(session: Session, plane: ControlPlaneRow, other: InactiveStorageRow) -> None:
    """Switches the control plane to the other storage, whose row then stands for the one that it has left."""
    left = plane.datastore_id, plane.storage_name, plane.storage_user
    plane.datastore = store = get_datastore(session, other.datastore_id)
    plane.storage_name, plane.storage_user = other.name, other.login
    other.datastore_id, other.name, other.login = left
    plane.overrides, other.overrides = other.overrides, plane.overrides
    other.is_source = not other.is_source
    # The control plane now looks as if it had been placed there, so a spec that names no store moves nothing.
    plane.defaults = merge(plane.defaults, {"dataStore": store.name})
    plane.plan_spec = merge(plane.plan_spec, {"dataStore": None})
    plane.storage_ready_at, plane.storage_bytes, plane.measure_at = utc_now(), None, None
    plane.held_until = None


def note_restored(session: Session, plane: ControlPlaneRow, *, from_other_tenant: bool) -> None:
    # The backup may hold a block on writes, or objects of a plan, that are no longer wanted. The next pass looks.
    plane.writes_blocked = plane.has_manifest_record = True
    plane.has_retired_keys_inside = bool(plane.retired_keys)
    # It may be from before the Secrets of a tenant that came from Kamaji were encrypted.
    plane.unencrypted_after = ""
    plane.inheritance = Inheritance.COPIED if from_other_tenant else None
    kept = update(TransferRow).filter_by(keeps_source=True).where(_is_of(plane.id))
    session.execute(kept.values(source_is_unique=True))
    # No join token is restored, and their secrets are not kept to write them again.
    revoke_join_tokens(session, plane.id)


def _is_of(tenant_id: UUID) -> ColumnElement[bool]:
    return TransferRow.id.in_(select(WorkflowRow.id).filter_by(tenant_id=tenant_id))

"""The one transaction in which a tenant leaves one storage for another."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import Inheritance
from planeyard_core.credentials.tables import JoinTokenRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.merge import merge
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.tables import SpareStorageRow, TransferRow


def swap_storage(session: Session, tenant: TenantRow, spare: SpareStorageRow) -> None:
    """The row of the spare then stands for what the tenant has left."""
    left = tenant.control_plane.datastore_id, tenant.control_plane.storage_name, tenant.control_plane.storage_user
    tenant.control_plane.datastore = store = session.get_one(DataStoreRow, spare.datastore_id)
    tenant.control_plane.storage_name, tenant.control_plane.storage_user = spare.name, spare.login
    spare.datastore_id, spare.name, spare.login = left
    spare.is_source = not spare.is_source
    # As if it had been placed there, so that a spec which names no store moves nothing.
    tenant.control_plane.defaults = merge(tenant.control_plane.defaults, {"dataStore": store.name})
    tenant.control_plane.plan_spec = merge(tenant.control_plane.plan_spec, {"dataStore": None})
    tenant.control_plane.storage_ready_at, tenant.control_plane.storage_bytes, tenant.control_plane.measure_at = (
        utc_now(),
        None,
        None,
    )
    tenant.control_plane.held_until = None


def note_restored(session: Session, tenant: TenantRow, *, is_clone: bool) -> None:
    # The backup may hold a block that is no longer wanted. This makes the next pass look.
    tenant.control_plane.writes_blocked = True
    tenant.control_plane.inheritance = Inheritance.COPIED if is_clone else None
    session.execute(update(TransferRow).filter_by(tenant_id=tenant.id, keeps_source=True).values(source_is_unique=True))
    # No join token is restored, and their secrets are not kept to write them again.
    tokens = update(JoinTokenRow).filter_by(tenant_id=tenant.id, revoked_at=None, unbound_at=None)
    session.execute(tokens.where(JoinTokenRow.bound_at.is_not(None)).values(revoked_at=utc_now()))

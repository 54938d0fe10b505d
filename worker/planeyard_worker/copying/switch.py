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
    left = tenant.datastore_id, tenant.storage_name, tenant.storage_user
    tenant.datastore = store = session.get_one(DataStoreRow, spare.datastore_id)
    tenant.storage_name, tenant.storage_user = spare.name, spare.login
    spare.datastore_id, spare.name, spare.login = left
    spare.is_source = not spare.is_source
    # As if it had been placed there, so that a spec which names no store moves nothing.
    tenant.defaults = merge(tenant.defaults, {"dataStore": store.name})
    tenant.plan_spec = merge(tenant.plan_spec, {"dataStore": None})
    tenant.storage_ready_at, tenant.storage_bytes, tenant.measure_at = utc_now(), None, None
    tenant.held_until = None


def note_restored(session: Session, tenant: TenantRow, *, is_clone: bool) -> None:
    # The backup may hold a block that is no longer wanted. This makes the next pass look.
    tenant.writes_blocked = True
    tenant.inheritance = Inheritance.COPIED if is_clone else None
    session.execute(update(TransferRow).filter_by(tenant_id=tenant.id, keeps_source=True).values(source_is_unique=True))
    # No join token is restored, and their secrets are not kept to write them again.
    tokens = update(JoinTokenRow).filter_by(tenant_id=tenant.id, revoked_at=None, unbound_at=None)
    session.execute(tokens.where(JoinTokenRow.bound_at.is_not(None)).values(revoked_at=utc_now()))

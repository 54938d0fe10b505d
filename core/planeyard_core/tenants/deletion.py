"""A tenant's way out, and its way back. Everything here needs its lock.

    living -> being deleted -> deleted, with its data and keys kept -> being purged -> erased

Until `purging` is set, the tenant can be brought back.
"""

from datetime import datetime

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.placement import retake_place, vacate
from planeyard_core.control_planes.reservations import release
from planeyard_core.control_planes.tables import TenantKeysRow
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.errors import WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.tenants.creation import own_storage_name
from planeyard_core.tenants.names import store_with_names
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import queue, touch


def start_deletion(session: Session, row: TenantRow) -> None:
    touch(row)
    queue(session, row, OperationKind.DELETE)


def start_purge(session: Session, row: TenantRow) -> None:
    """A deletion that is still under way keeps its operation, and goes on to erase."""
    row.purging, row.retained_until = True, None
    if row.deleted_at:
        touch(row)
        queue(session, row, OperationKind.PURGE)


def note_deleted(session: Session, row: TenantRow, now: datetime, retained_until: datetime | None) -> None:
    row.deleted_at, row.retained_until = now, retained_until
    row.replicas = row.ready_replicas = 0
    row.served_node_ports = {}
    vacate(session, row)
    record_about(session, row, EventType.TENANT_DELETED, {"retainedUntil": retained_until})


def note_erased(session: Session, row: TenantRow, now: datetime, *, left_behind: bool) -> None:
    row.erased_at = now
    row.storage_left_behind |= left_behind
    row.sealed_files = row.sealed_plan_files = None
    session.execute(delete(TenantKeysRow).filter_by(tenant_id=row.id))
    session.execute(update(GrantRow).filter_by(tenant_id=row.id).values(sealed_secret=None))
    release(session, row)
    if not row.owns_storage:
        # They were never the tenant's, so another may ask for them.
        row.storage_name = row.storage_user = own_storage_name(row.id)
    record_about(session, row, EventType.TENANT_PURGED, {"leftBehind": left_behind})


def bring_back(session: Session, row: TenantRow, name: str | None = None) -> None:
    """The caller then reserves its ports and names again, and starts the operation."""
    if row.purging:
        raise WrongStateError("TenantPurging", "The tenant is being erased. Only a backup can bring it back.")
    if row.deleted_at:
        retake_place(session, row)
        record_about(session, row, EventType.TENANT_UNDELETED, {"tenantName": name or row.name})
    row.name, row.deleted_at, row.retained_until, row.force_deletion = name or row.name, None, None, False
    touch(row)
    store_with_names(session, row)

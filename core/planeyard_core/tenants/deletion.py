"""Starts a tenant's deletion or purge, or undoes a deletion. Everything here needs the control plane's lock.

    living -> being deleted -> deleted, with its data and keys kept -> being purged -> erased

Until `purging` is set, the tenant can be brought back.
"""

from sqlalchemy.orm import Session

from planeyard_core.control_planes.names import store_with_names
from planeyard_core.control_planes.placement import count_returning
from planeyard_core.errors import WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import queue, touch


def start_deletion(session: Session, row: TenantRow) -> None:
    touch(row)
    queue(session, row, OperationKind.DELETE)


def start_purge(session: Session, row: TenantRow) -> None:
    """Marks the data for erasure. A deletion that is still under way keeps its operation, and goes on to erase."""
    row.control_plane.purging, row.control_plane.retained_until = True, None
    if row.deleted_at:
        touch(row)
        queue(session, row, OperationKind.PURGE)


def bring_back(session: Session, row: TenantRow, name: str | None = None) -> None:
    """Undoes a deletion. The caller then reserves the ports and names again, and starts the operation."""
    plane = row.control_plane
    if plane.purging:
        raise WrongStateError("TenantPurging", "The tenant is being erased. Only a backup can bring it back.")
    if row.deleted_at:
        count_returning(session, plane)
        record_about(session, row, EventType.TENANT_UNDELETED, {"tenantName": name or row.name})
    row.name, row.deleted_at = name or row.name, None
    plane.deleted_at, plane.retained_until, plane.force_deletion = None, None, False
    touch(row)
    store_with_names(session, plane)

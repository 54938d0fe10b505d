"""Records the two steps by which a control plane goes: nothing of it runs any more, and its data has been erased."""

from datetime import datetime

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.names import own_storage_name
from planeyard_core.control_planes.placement import count_leaving
from planeyard_core.control_planes.reservations import release
from planeyard_core.control_planes.status import record_for_tenant
from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow, PodTemplateRow
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.events.schemas import EventType


def note_deleted(session: Session, plane: ControlPlaneRow, now: datetime, retained_until: datetime | None) -> None:
    plane.deleted_at, plane.retained_until = now, retained_until
    plane.replicas = plane.ready_replicas = 0
    plane.served_node_ports = {}
    if plane.tenant:
        plane.tenant.deleted_at = now
    count_leaving(session, plane)
    record_for_tenant(session, plane, EventType.TENANT_DELETED, {"retainedUntil": retained_until})


def note_erased(session: Session, plane: ControlPlaneRow, now: datetime, *, left_behind: bool) -> None:
    plane.erased_at, plane.sealed_plan_files, plane.pool_id = now, None, None
    plane.plan_manifests_id, plane.key_rotations, plane.kamaji_pods = None, [], None
    plane.storage_left_behind |= left_behind
    for table in (KeysRow, PodTemplateRow):
        session.execute(delete(table).filter_by(control_plane_id=plane.id))
    if plane.tenant:
        plane.tenant.sealed_files = None
        session.execute(update(GrantRow).filter_by(tenant_id=plane.id).values(sealed_secret=None))
    release(session, plane.id, plane.cluster_id)
    if not plane.owns_storage:
        # The names were never its own, so another may ask for them.
        plane.storage_name = plane.storage_user = own_storage_name(plane.id)
    record_for_tenant(session, plane, EventType.TENANT_PURGED, {"leftBehind": left_behind})

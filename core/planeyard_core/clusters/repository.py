"""Finds the rows of management clusters, and stores what was last seen of one.

Where a function takes the id of a cluster, None stands for the first, which may not have a row yet.
"""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.repository import mark_control_planes_due
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import InvalidError, NotFoundError, WrongStateError, not_available
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform import work
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow

LIVING_CLUSTERS = select(ClusterRow).where(ClusterRow.deleted_at.is_(None)).order_by(ClusterRow.position)


def living_clusters(session: Session) -> list[ClusterRow]:
    return list(session.scalars(LIVING_CLUSTERS))


def first_cluster(session: Session) -> ClusterRow | None:
    """Returns it even if it has been deleted, or None before the first seed."""
    return session.scalar(select(ClusterRow).where(_is(None)))


def get_cluster(session: Session, cluster_id: UUID | None) -> ClusterRow:
    return session.scalars(select(ClusterRow).where(_is(cluster_id))).one()


def find_cluster(session: Session, id_or_name: str, *, lock: bool = False) -> ClusterRow:
    clusters = living_clusters(session)
    for row in sorted(clusters, key=lambda row: str(row.id) != id_or_name):
        if id_or_name in (str(row.id), row.name):
            if lock:
                session.refresh(row, with_for_update={"key_share": True})
            return row
    raise NotFoundError("ClusterNotFound", f"There is no cluster {clip(id_or_name)!a}.")


def named_cluster(clusters: Sequence[ClusterRow], name: str, field: str) -> ClusterRow:
    if found := next((row for row in clusters if row.name == name), None):
        return found
    raise InvalidError.of([not_available(field, name, (row.name for row in clusters))])


def cluster_logins(session: Session) -> dict[UUID | None, bytes | None]:
    """Returns the sealed login of each cluster that has not been deleted."""
    rows = session.execute(
        select(ClusterRow.id, ClusterRow.is_registered, ClusterRow.deleted_at, ClusterRow.sealed_access)
    ).all()
    first: dict[UUID | None, bytes | None] = {None: None}
    if any(row.deleted_at and not row.is_registered for row in rows):
        first = {}
    return first | {row.id: row.sealed_access for row in rows if row.is_registered and not row.deleted_at}


def lock_cluster(session: Session, cluster_id: UUID) -> None:
    session.execute(select(ClusterRow.id).filter_by(id=cluster_id).with_for_update(key_share=True))


def wake_cluster(session: Session, cluster_id: UUID | None) -> None:
    """Calls for a pass over the cluster, its paths to the datastores and its control planes. Hold no row's lock."""
    its = select(ClusterRow.id).where(_is(cluster_id)).scalar_subquery()
    planes = select(ControlPlaneRow.id).where(ControlPlaneRow.cluster_id == its, ControlPlaneRow.deleted_at.is_(None))
    others = (WorkRow.cluster_id == its) & (WorkRow.kind != WorkKind.CONTROL_PLANE)
    work.mark_selected_due(session, select(WorkRow.subject_id).where(others | WorkRow.subject_id.in_(planes)))


def wake_control_planes_on(session: Session, cluster_id: UUID | None) -> None:
    is_there = ControlPlaneRow.cluster_id == select(ClusterRow.id).where(_is(cluster_id)).scalar_subquery()
    mark_control_planes_due(session, is_there, ControlPlaneRow.deleted_at.is_(None))


def note_check(
    session: Session, cluster_id: UUID | None, login: bytes | None, fault: ConditionState | None, seen: Document
) -> bool:
    """Stores the outcome of a check, unless the sealed `login` that made it has been replaced meanwhile.

    `seen` has the columns that it could fill. Returns whether the outcome is news.
    """
    row = session.scalar(LIVING_CLUSTERS.where(_is(cluster_id)).with_for_update(key_share=True))
    if row is None or row.sealed_access != login:
        return False
    if is_news := row.is_down != bool(fault):
        data = {"name": row.name, "ready": not fault, "reason": fault.reason if fault else "Ready"}
        record(session, EventType.CLUSTER_READINESS_CHANGED, row.id, data)
    row.checked_at = utc_now()
    row.fault_reason, row.fault_message = fault[1:] if fault else (None, None)
    for column, value in seen.items():
        setattr(row, column, value)
    return is_news


def pin_uid(session: Session, cluster_id: UUID | None, uid: str) -> None:
    """Raises if another of the installation's clusters is that one. Each would remove the other's tenants."""
    advisory_lock(session, "cluster uids")
    if other := session.scalar(LIVING_CLUSTERS.where(ClusterRow.uid == uid, ~_is(cluster_id))):
        raise WrongStateError("DuplicateCluster", f"The kubeconfig leads to the cluster '{other.name}'.")
    session.execute(update(ClusterRow).where(_is(cluster_id)).values(uid=uid, setup_digest=None))


def pinned_uid(session: Session, cluster_id: UUID | None, seen: str) -> str:
    """Returns the pinned UID of the cluster. If there is none yet, it pins `seen`."""
    pinned = select(ClusterRow.uid).where(_is(cluster_id))
    if not (uid := session.scalar(pinned) or session.scalar(pinned.with_for_update(key_share=True))):
        pin_uid(session, cluster_id, seen)
    return uid or seen


def backup_url(session: Session) -> str | None:
    return session.scalar(select(ClusterRow.backup_url).where(_is(None)))


def _is(cluster_id: UUID | None) -> ColumnElement[bool]:
    return ~ClusterRow.is_registered if cluster_id is None else ClusterRow.id == cluster_id

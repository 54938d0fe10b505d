"""Finds and locks the rows of control planes, and calls for passes over them."""

from collections import Counter
from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Uuid, any_, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow, PodTemplateRow
from planeyard_core.models.base import Document
from planeyard_core.platform import work
from planeyard_core.platform.tables import WorkKind, WorkRow

IS_KEPT = ControlPlaneRow.deleted_at.is_not(None) & ControlPlaneRow.erased_at.is_(None)
IS_WARM = ControlPlaneRow.pool_id.is_not(None) & (ControlPlaneRow.phase != Phase.DELETING)
# Every creation or pass runs these, and building a statement costs about as much as running it.
_LOCK = select(ControlPlaneRow.id).filter_by(id=bindparam("plane")).with_for_update(key_share=True)
_LOCK_AND_RENEW = work.renewal_that_locks(ControlPlaneRow.id)
_WARM_COUNTS = (
    select(ControlPlaneRow.datastore_id, func.count())
    .where(ControlPlaneRow.pool_id.is_not(None))
    .group_by(ControlPlaneRow.datastore_id)
)
_STARTED = select(ControlPlaneRow.id).where(
    ControlPlaneRow.id == any_(bindparam("planes", type_=ARRAY(Uuid))), ControlPlaneRow.phase != Phase.PROVISIONING
)
_UPDATE = update(ControlPlaneRow).filter_by(id=bindparam("plane"))
_INSERT_TEMPLATE = insert(PodTemplateRow)
_STORE_TEMPLATE = _INSERT_TEMPLATE.on_conflict_do_update(
    index_elements=["control_plane_id"],
    set_={name: _INSERT_TEMPLATE.excluded[name] for name in ("inputs_digest", "template")},
)


def lock_control_plane(session: Session, plane_id: UUID) -> None:
    """Locks the control plane and its tenant. Always take this before the work row, so that writers cannot deadlock."""
    session.execute(_LOCK, {"plane": plane_id})


def hold_control_plane(session: Session, held: work.Claim) -> None:
    """Locks the control plane and renews the lease on it, in one statement."""
    work.renew(session, held, _LOCK_AND_RENEW)


def get_control_plane(session: Session, plane_id: UUID) -> ControlPlaneRow:
    return session.get_one(ControlPlaneRow, plane_id)


def update_control_plane(session: Session, plane_id: UUID, **columns: object) -> None:
    """Writes only these columns, without loading the row. A row that the session has loaded does not change."""
    session.connection().execute(_UPDATE, {"plane": plane_id, **columns})


def find_pod_template(session: Session, plane_id: UUID) -> PodTemplateRow | None:
    return session.get(PodTemplateRow, plane_id)


def store_pod_template(session: Session, plane_id: UUID, inputs_digest: str, template: Document) -> None:
    values = {"control_plane_id": plane_id, "inputs_digest": inputs_digest, "template": template}
    session.connection().execute(_STORE_TEMPLATE, values)


def schedule_passes(session: Session, plane: ControlPlaneRow) -> None:
    """Gives a new control plane its place in the work queue, and calls for the first pass."""
    work.add_due(
        session, plane.id, WorkKind.CONTROL_PLANE, plane.tenant.project.id if plane.tenant else None, plane.cluster.id
    )


def note_owner(session: Session, plane: ControlPlaneRow) -> None:
    """Makes the passes over a claimed control plane count as its project's."""
    session.execute(update(WorkRow).filter_by(subject_id=plane.id).values(project_id=plane.owner.project.id))


def warm_by_datastore(session: Session) -> Counter[UUID]:
    """Counts the members of warm pools that have storage on each datastore, including those that are being erased."""
    return Counter(dict(session.execute(_WARM_COUNTS).all()))


def count_retired(session: Session, plan_id: UUID, cluster_id: UUID) -> int:
    """Counts the members that the plan's pool has given up on the cluster, and that are not erased yet."""
    retired = select(func.count()).where(
        ControlPlaneRow.pool_id == plan_id, ControlPlaneRow.cluster_id == cluster_id, ~IS_WARM
    )
    return session.scalars(retired).one()


def mark_control_planes_due(session: Session, *which: ColumnElement[bool]) -> None:
    work.mark_selected_due(session, select(ControlPlaneRow.id).where(*which))


def mark_due_unless_starting(session: Session, plane_ids: Collection[UUID]) -> None:
    if started := session.connection().scalars(_STARTED, {"planes": list(plane_ids)}).all():
        work.mark_due(session, started)


def mark_all_due(session: Session) -> None:
    mark_control_planes_due(session, ControlPlaneRow.deleted_at.is_(None))

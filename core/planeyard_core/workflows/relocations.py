"""Keeps the rows of relocations. Whoever writes here holds the control plane's lock.

From its start the control plane's row describes the new side, which ordinary passes then build. The old side is left
as it is, and serves until the endpoint has moved.
"""

from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import exists, func, select, true, update
from sqlalchemy.orm import Session, aliased

from planeyard_core.control_planes.reservations import release
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_core.workflows.tables import RelocationRow, WorkflowRow

# Until these stages are over, the old side is the one that serves.
ARRIVING = (Stage.PREPARING, Stage.STARTING, Stage.MOVING_ENDPOINT)
OF_CLUSTER = ("node_ports", "service_address", "load_balancer_address", "defaults")
# A worker that froze may still create something on the old side, so that is looked at for this much longer.
_WATCHED_FOR = timedelta(hours=1)
_IS_UNDER_WAY = exists().where(ControlPlaneRow.workflow_id == RelocationRow.id).correlate_except(ControlPlaneRow)


def get_relocation(session: Session, workflow_id: UUID) -> RelocationRow:
    return session.get_one(RelocationRow, workflow_id)


def is_arriving(workflow: WorkflowRow | None) -> bool:
    return workflow is not None and workflow.kind == WorkflowKind.RELOCATE and workflow.stage in ARRIVING


def swap_logins(plane: ControlPlaneRow, relocation: RelocationRow) -> None:
    if relocation.other_login:
        plane.storage_user, relocation.other_login = relocation.other_login, plane.storage_user


def has_only_old_login(relocation: RelocationRow) -> bool:
    """Says whether it can neither go back nor stay, since its login is that of a cluster which has been deleted."""
    return relocation.workflow.stage == Stage.PREPARING and relocation.other_cluster.deleted_at is not None


def settle_sides(session: Session, plane: ControlPlaneRow, relocation: RelocationRow, *, for_deletion: bool) -> None:
    """Puts the control plane back on its old side, if that still serves when the relocation ends."""
    can_go_back = not relocation.other_cluster.deleted_at or (for_deletion and has_only_old_login(relocation))
    if is_arriving(relocation.workflow) and can_go_back:
        plane.cluster, relocation.other_cluster = relocation.other_cluster, plane.cluster
        for column, value in relocation.other_settings.items():
            setattr(plane, column, value)
        if relocation.workflow.stage != Stage.PREPARING:
            swap_logins(plane, relocation)
        work.change_cluster(session, plane.id, plane.cluster.id)
    relocation.workflow.stage_since = utc_now()
    if relocation.other_cluster.deleted_at:
        relocation.cleared_at = utc_now()
    work.nudge(session, WorkKind.CLUSTER)


def has_other_login(session: Session, tenant_id: UUID) -> bool:
    """Says whether a login that a relocation has left is yet to be ended."""
    its = select(RelocationRow.id).join(WorkflowRow).where(WorkflowRow.tenant_id == tenant_id)
    return bool(session.scalar(its.where(RelocationRow.login_ended_at.is_(None)).limit(1)))


def stages_of_leaving(session: Session, cluster_id: UUID) -> set[Stage]:
    """Returns the stages of the relocations from the cluster that are under way."""
    leaving = select(WorkflowRow.stage).join(RelocationRow).filter_by(other_cluster_id=cluster_id)
    return set(session.scalars(leaving.where(_IS_UNDER_WAY)))


def count_leftovers(session: Session, cluster_id: UUID) -> int:
    uncleared = select(func.count(RelocationRow.id)).filter_by(other_cluster_id=cluster_id, cleared_at=None)
    return session.scalars(uncleared.where(~_IS_UNDER_WAY)).one()


class Leftover(NamedTuple):
    plane_id: UUID
    namespace: str
    is_cleared: bool


def leftovers_on(session: Session, cluster_id: UUID) -> list[Leftover]:
    """Returns the control planes that relocations have left on the cluster, and that nothing needs there."""
    plane, running = ControlPlaneRow, aliased(RelocationRow)
    is_needed = exists().where(running.id == plane.workflow_id, running.other_cluster_id == cluster_id)
    is_recent = func.coalesce(RelocationRow.cleared_at > utc_now() - _WATCHED_FOR, true())
    found = (
        select(plane.id, plane.namespace, func.bool_and(RelocationRow.cleared_at.is_not(None)))
        .join_from(RelocationRow, WorkflowRow)
        .join(plane, plane.id == WorkflowRow.tenant_id)
        .where(RelocationRow.other_cluster_id == cluster_id, is_recent, plane.cluster_id != cluster_id, ~is_needed)
    )
    return [Leftover(*row) for row in session.execute(found.group_by(plane.id))]


def note_cleared(session: Session, cluster_id: UUID, plane_id: UUID) -> None:
    """Records that no earlier side of the control plane is left on the cluster, and frees what one had reserved."""
    its = select(WorkflowRow.id).filter_by(tenant_id=plane_id)
    uncleared = update(RelocationRow).filter_by(other_cluster_id=cluster_id, cleared_at=None)
    session.execute(uncleared.where(RelocationRow.id.in_(its), ~_IS_UNDER_WAY).values(cleared_at=utc_now()))
    if session.scalar(select(ControlPlaneRow.cluster_id).filter_by(id=plane_id)) != cluster_id:
        release(session, plane_id, cluster_id)

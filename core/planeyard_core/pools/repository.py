"""Opens and locks a plan's warm pool, and finds what its refill has to wait for."""

from collections import Counter
from datetime import timedelta
from uuid import UUID

from sqlalchemy import cast, func, select, true, update
from sqlalchemy.dialects.postgresql import JSONPATH, insert
from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.work import DUE
from planeyard_core.pools.tables import PoolRow

# The scheduler has no code for a lack of room, so only its text tells that from a selector which matches no node.
_LACKS_ROOM = '$[*] ? (@.reason == "Unschedulable" && @.message like_regex "Insufficient |Too many pods")'
_TIME_TO_FREE_ROOM = timedelta(seconds=10)


def open_pool(session: Session, plan: PlanRow) -> None:
    """Gives the plan a pool, unless it has one."""
    session.flush()
    if session.scalar(insert(PoolRow).values(plan_id=plan.id).on_conflict_do_nothing().returning(PoolRow.plan_id)):
        session.add(WorkRow(subject_id=plan.id, kind=WorkKind.POOL))


def lock_pool(session: Session, plan_id: UUID) -> PoolRow:
    """Locks the pool, and keeps its plan from being edited meanwhile."""
    session.execute(select(PlanRow.id).filter_by(id=plan_id).with_for_update(read=True, key_share=True))
    return session.get_one(PoolRow, plan_id, with_for_update={"key_share": True})


def plan_of_pool(session: Session, plan_id: UUID) -> PlanRow:
    """Returns the plan, even if it has been deleted."""
    return session.get_one(PlanRow, plan_id)


def note_shortage(session: Session, plan_id: UUID, message: str | None) -> bool:
    """Stores why the pool is short. Returns whether that is news."""
    news = update(PoolRow).filter_by(plan_id=plan_id).where(PoolRow.message.is_distinct_from(message))
    return session.scalar(news.values(message=message).returning(PoolRow.plan_id)) is not None


def may_give_way(session: Session, plan_id: UUID) -> bool:
    """Says whether the room that the pool last gave up has had time to be used. If so, that time starts again."""
    rested = func.coalesce(PoolRow.gave_way_at <= func.now() - _TIME_TO_FREE_ROOM, true())
    again = update(PoolRow).filter_by(plan_id=plan_id).where(rested).values(gave_way_at=func.now())
    return session.scalar(again.returning(PoolRow.plan_id)) is not None


def are_callers_waiting(session: Session, cluster_id: UUID) -> bool:
    """Says whether a pass on the cluster that a caller has asked for is still waiting for a worker."""
    return bool(
        session.scalar(
            select(WorkRow.subject_id)
            .filter_by(kind=WorkKind.CONTROL_PLANE, is_asked=True, cluster_id=cluster_id)
            .where(DUE)
            .limit(1)
        )
    )


def tenants_without_a_node(session: Session) -> Counter[UUID]:
    """Counts for each management cluster the tenants whose operations wait for room on its nodes."""
    plane = ControlPlaneRow
    waiting = select(plane.cluster_id, func.count()).where(
        plane.phase.in_((Phase.PROVISIONING, Phase.UPDATING)),
        plane.pool_id.is_(None),
        plane.conditions.op("@?", is_comparison=True)(cast(_LACKS_ROOM, JSONPATH)),
    )
    return Counter(dict(session.execute(waiting.group_by(plane.cluster_id)).all()))

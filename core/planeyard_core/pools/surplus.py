"""Chooses the members that a warm pool has to give up."""

from datetime import timedelta

from sqlalchemy.orm import Session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.cluster_choice import places_taken
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import public_spec
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.database import utc_now
from planeyard_core.pools.members import OLDEST_FIRST, is_vouched_for, up_to_date

# A rotation means work on every node, so a member must not spend much of its CA's life in the pool.
_LONGEST_STAY = timedelta(days=30)


def surplus(
    session: Session, plan: PlanRow, members: list[ControlPlaneRow], patience: timedelta, giving_up: int
) -> list[ControlPlaneRow]:
    """Returns those to retire of the pool's members on one cluster.

    One that has not been healthy for `patience` goes, and so do `giving_up` more, to make room on the nodes.
    """
    now = utc_now()
    crowding = {member for store in {member.datastore for member in members} for member in _crowding(session, store)}
    crowding.update(_over_capacity(session, members[0].cluster) if members else ())
    fit = [
        member
        for member in up_to_date(session, plan, members)
        if member not in crowding and member.healthy_until and now - member.healthy_until < patience
    ]
    # When the pool shrinks, those that are ready stay.
    fit.sort(key=lambda member: not is_vouched_for(member))
    kept = fit[: max(0, min(len(fit), wanted_size(plan)) - giving_up)]
    # Old ones are replaced one at a time, and only while the rest can serve.
    is_full = kept and len(kept) == wanted_size(plan) and all(map(is_vouched_for, kept))
    if is_full and kept[0].admitted_at and now - kept[0].admitted_at > _LONGEST_STAY:
        del kept[0]
    return [member for member in members if member not in kept]


def wanted_size(plan: PlanRow) -> int:
    return 0 if plan.deleted_at else plan.warm_pool


def _over_capacity(session: Session, cluster: ClusterRow) -> list[ControlPlaneRow]:
    """Returns the members, of any pool, whose places on the cluster have gone to tenants."""
    if cluster.capacity is None:
        return []
    free = max(0, cluster.capacity - places_taken(session)[cluster.id].tenants)
    return list(session.scalars(OLDEST_FIRST.filter_by(cluster_id=cluster.id).offset(free)))


def _crowding(session: Session, store: DataStoreRow) -> list[ControlPlaneRow]:
    """Returns the members, of any pool, whose places on the datastore have gone to tenants. The newest give way."""
    if (most := public_spec(store).max_tenants) is None:
        return []
    return list(session.scalars(OLDEST_FIRST.filter_by(datastore_id=store.id).offset(max(0, most - store.tenants))))

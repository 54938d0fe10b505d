"""Adds, finds and removes the members of a warm pool, which are control planes without a tenant.

    starting -> ready -> claimed by a tenant
                      -> retired, and then erased

Neither of the last two leads back to the pool.
"""

import hashlib
import json
from importlib.metadata import version
from uuid import UUID, uuid4

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from planeyard_core.clusters.defaults import OFFERED_VERSIONS, defaults_of
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.cluster_choice import has_room, require_runnable
from planeyard_core.control_planes.creation import admit, copy_plan, load_offer, new_control_plane
from planeyard_core.control_planes.placement import stores_for, why_unschedulable
from planeyard_core.control_planes.repository import IS_WARM, lock_control_plane, schedule_passes
from planeyard_core.control_planes.reservations import has_its_reservations
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow, PodTemplateRow, ReservationRow
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import PAUSED
from planeyard_core.pki.identity import Identity
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.versions.repository import images_for

_RELEASE = version("planeyard")
# A claim may have waited for locks, so the time at which its transaction began is too old to go by.
_NOW = func.clock_timestamp()
# A pass that is due or running may be about to find a fault, since a watch or a patrol has called for it.
_IS_UNDER_CHECK = (WorkRow.due_at <= _NOW) | (WorkRow.lease_until.is_not(None) & ~WorkRow.is_patrol)
IS_HEALTHY = (
    (ControlPlaneRow.phase == Phase.READY)
    & (ControlPlaneRow.healthy_until > _NOW)
    # A pass stores a fingerprint only if it has come to its end, and has found nothing to repair.
    & ControlPlaneRow.inside_fingerprint.is_not(None)
    & ControlPlaneRow.held_until.is_(None)
    & ~ControlPlaneRow.conditions.contains([{"type": PAUSED}])
    & ~select(WorkRow.subject_id).where(WorkRow.subject_id == ControlPlaneRow.id, _IS_UNDER_CHECK).exists()
)
OLDEST_FIRST = select(ControlPlaneRow).where(IS_WARM).order_by(ControlPlaneRow.admitted_at, ControlPlaneRow.id)


def members_of(session: Session, plan: PlanRow) -> list[ControlPlaneRow]:
    """Returns the members that have not been retired, the oldest first."""
    return list(session.scalars(OLDEST_FIRST.filter_by(pool_id=plan.id)))


def ready_members(session: Session, plan: PlanRow) -> list[ControlPlaneRow]:
    """Returns the members that could be claimed now, the oldest first."""
    members = list(session.scalars(OLDEST_FIRST.filter_by(pool_id=plan.id).where(IS_HEALTHY)))
    return [
        member for member in up_to_date(session, plan, members) if member.datastore.ready and not member.cluster.is_down
    ]


def is_vouched_for(member: ControlPlaneRow) -> bool:
    """Says whether a patrol has lately found the member healthy."""
    return member.healthy_until is not None and member.healthy_until > utc_now()


def up_to_date(session: Session, plan: PlanRow, members: list[ControlPlaneRow]) -> list[ControlPlaneRow]:
    """Returns those of the members that are what a new tenant of the plan would get today."""
    if not members:
        return []
    stores, versions = available_datastores(session), session.scalar(select(OFFERED_VERSIONS))
    fit: dict[ClusterRow, tuple[str, list[DataStoreRow]]] = {}
    for cluster in {member.cluster for member in members}:
        if keeps_pool(plan, cluster):
            spec = effective_spec(defaults := defaults_of(cluster, versions), plan.spec, {}, plan.id)
            open_stores = [store for store in stores_for(plan, spec, cluster, stores) if not why_unschedulable(store)]
            fit[cluster] = _inputs_digest(session, plan, defaults), open_stores
    return [
        member
        for member in members
        if (wanted := fit.get(member.cluster))
        and member.pool_digest == wanted[0]
        and member.datastore in wanted[1]
        and has_its_reservations(session, member)
    ]


def keeps_pool(plan: PlanRow, cluster: ClusterRow) -> bool:
    return plan.may_use(cluster.name) and not (cluster.is_cordoned or cluster.deleted_at)


def _inputs_digest(session: Session, plan: PlanRow, defaults: Document) -> str:
    """Covers all that a member is made from. A claim sets the quota and the backup schedule, so they are left out."""
    images = images_for(session, effective_spec(defaults, plan.spec, {}, plan.id).kubernetes.version)
    # The files count in their sealed form, since a short secret could be guessed from its digest.
    files = plan.sealed_files and plan.sealed_files.hex()
    inputs = [
        _RELEASE,
        defaults,
        images,
        plan.spec,
        files,
        plan.pod_security,
        plan.egress_cidrs,
        str(plan.manifests_id),
    ]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def add_member(session: Session, vault: Vault, plan: PlanRow, cluster: ClusterRow) -> None:
    """Raises if the plan cannot run on the cluster, or if no place, datastore or node port is free for it there."""
    if not has_room(session, cluster, for_warm=True):
        raise WrongStateError("NoRoom", f"The cluster '{cluster.name}' is full.")
    now = utc_now()
    # The name stays when a tenant claims it, so it says nothing of the pool.
    plane = new_control_plane(load_offer(session), f"cp-{uuid4().hex[:6]}", plan, cluster)
    plane.pool_id, plane.pool_digest, plane.healthy_until = plan.id, _inputs_digest(session, plan, plane.defaults), now
    copy_plan(plane, plan, vault)
    require_runnable(plane)
    admit(session, vault, plane, plan, Identity.generate(now))
    schedule_passes(session, plane)


def retire(session: Session, members: list[ControlPlaneRow]) -> None:
    """Has the members erased. The caller has read them under the pool's lock or their own, so none has been claimed."""
    for member in members:
        lock_control_plane(session, member.id)
        member.phase = Phase.DELETING
    if members:
        work.mark_due(session, [member.id for member in members])


def forget_member(session: Session, plane_id: UUID) -> None:
    """Removes the rows of a member that a tenant may have claimed, in a transaction that the database has lost.

    What runs of it is then left alone, like any tenant that was made after the database's backup.
    """
    if session.scalar(select(ControlPlaneRow.pool_id).filter_by(id=plane_id)):
        for table in (KeysRow, PodTemplateRow, ReservationRow):
            session.execute(delete(table).filter_by(control_plane_id=plane_id))
        session.execute(delete(WorkRow).filter_by(subject_id=plane_id))
        session.execute(delete(ControlPlaneRow).filter_by(id=plane_id))

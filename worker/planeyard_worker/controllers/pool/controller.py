"""Keeps a plan's warm pool at its size on each cluster: retires the members that cannot stay, and adds one at a time.

It only writes rows. The passes over each member then start it or erase it.
"""

from collections import Counter
from datetime import timedelta
from uuid import UUID

import structlog

from planeyard_core.clusters.repository import get_cluster, living_clusters
from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.control_planes.repository import count_retired
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import PlaneyardError
from planeyard_core.models.conditions import READY
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, advisory_lock
from planeyard_core.platform.tables import WorkKind
from planeyard_core.pools import repository as pools
from planeyard_core.pools.members import add_member, is_vouched_for, keeps_pool, members_of, retire
from planeyard_core.pools.surplus import surplus, wanted_size
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, Result

log = structlog.get_logger(__name__)

_LATER, _SOON = Result(again_in=timedelta(seconds=10)), Result(again_in=timedelta(seconds=0.5))
# A plan whose pods cannot start then wastes no more than this many.
_MOST_STARTING = 10
_ORDINARY = {"Ready", "PodsStarting", "LoadBalancerPending"}
_NO_ROOM = "Tenants are waiting for room on the management cluster's nodes, so the pool has given way."
_NOT_ERASED = (
    "Retired control planes of this pool are still being erased. Check the management cluster and the datastores."
)


class PoolController(Controller):
    kind = WorkKind.POOL

    def hold(self, session: Session, claim: work.Claim) -> None:
        advisory_lock(session, CREATIONS, shared=True)
        pools.lock_pool(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        plan_id = lease.claim.subject_id
        with lease.transaction() as session:
            plan, wanted_nodes = pools.plan_of_pool(session, plan_id), pools.tenants_without_a_node(session)
            members = members_of(session, plan)
            is_crowded = any(wanted_nodes[member.cluster_id] for member in members)
            giving_up = wanted_nodes if is_crowded and pools.may_give_way(session, plan_id) else Counter()
            for cluster_id in {member.cluster_id for member in members}:
                its = [member for member in members if member.cluster_id == cluster_id]
                retire(session, surplus(session, plan, its, self.context.operation_deadline, giving_up[cluster_id]))
            clusters = [cluster for cluster in living_clusters(session) if keeps_pool(plan, cluster)]
        if not wanted_size(plan):
            return DONE
        result, shortages = _LATER, []
        for cluster in clusters:
            try:
                with lease.transaction() as session:
                    again, cause = (
                        (_LATER, _NO_ROOM) if wanted_nodes[cluster.id] else self._refill(session, plan_id, cluster.id)
                    )
            except PlaneyardError as error:
                again, cause = _LATER, error.message
            result |= again
            if cause:
                shortages.append(f"On the cluster '{cluster.name}': {cause}" if len(clusters) > 1 else cause)
        shortage = " ".join(shortages[:5]) or None if clusters else "Each of the plan's clusters is cordoned."
        with lease.transaction() as session:
            if pools.note_shortage(session, plan_id, shortage) and shortage:
                log.warning("a warm pool is short", plan=plan.name, cause=shortage)
        return result

    def _refill(self, session: Session, plan_id: UUID, cluster_id: UUID) -> tuple[Result, str | None]:
        """Adds a member if one is missing. Returns when to come back, and what keeps the pool from filling."""
        plan, cluster = pools.plan_of_pool(session, plan_id), get_cluster(session, cluster_id)
        if not keeps_pool(plan, cluster):
            return _LATER, None
        members, size = [member for member in members_of(session, plan) if member.cluster is cluster], wanted_size(plan)
        starting = [member for member in members if not is_vouched_for(member)]
        fault = next(filter(None, map(_fault_of, starting)), None)
        if len(members) >= size or len(starting) >= _MOST_STARTING:
            return _LATER, fault
        if cluster.is_down or not cluster.is_set_up:
            return _LATER, "The cluster is not ready."
        # Members that fail and cannot be erased either, as during an outage, must not pile up.
        if count_retired(session, plan_id, cluster_id) > 2 * size:
            return _LATER, _NOT_ERASED
        if not pools.are_callers_waiting(session, cluster_id):
            add_member(session, self.context.vault, plan, cluster)
        return _SOON, fault


def _fault_of(member: ControlPlaneRow) -> str | None:
    ready = next((condition for condition in member.conditions if condition["type"] == READY), None)
    if ready is None or ready["reason"] in _ORDINARY:
        return None
    return f"The control plane in {member.namespace} is not ready ({ready['reason']}). {ready['message']}"

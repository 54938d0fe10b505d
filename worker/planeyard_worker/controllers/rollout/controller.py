"""Makes a pass over a rollout: judges the tenants whose turn it is, and begins the next.

It only writes rows. Each tenant's change is stored in one transaction with the note that it was made, so a worker can
die at any point, and no tenant is changed twice.
"""

from datetime import timedelta
from uuid import UUID

from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.errors import PlaneyardError
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, advisory_lock
from planeyard_core.platform.tables import WorkKind
from planeyard_core.rollouts.beginning import begin
from planeyard_core.rollouts.changes import note_refusal
from planeyard_core.rollouts.progress import judge_running
from planeyard_core.rollouts.repository import get_member, get_rollout, lock_rollout
from planeyard_core.rollouts.schemas import TenantProgress
from planeyard_core.rollouts.waves import next_turn
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, Result

_MOST_IN_A_PASS = 25
# A tenant without pods has its change within one pass of its own.
_WITHOUT_PODS, _WITH_PODS = timedelta(seconds=0.2), timedelta(seconds=1)


class RolloutController(Controller):
    kind = WorkKind.ROLLOUT

    def hold(self, session: Session, claim: work.Claim) -> None:
        advisory_lock(session, CREATIONS, shared=True)
        lock_rollout(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with lease.transaction() as session:
            rollout = get_rollout(session, lease.claim.subject_id)
            with_pods = judge_running(session, rollout, self.context.operation_deadline)
            turn = next_turn(session, rollout, _MOST_IN_A_PASS)
        begun = [self._begin(lease, member_id) for member_id in turn.members]
        if begun:
            has_room = len(begun) == _MOST_IN_A_PASS or not all(begun)
            return Result(again_in=timedelta(0) if has_room else _WITHOUT_PODS)
        watching = DONE if with_pods is None else Result(again_in=_WITH_PODS if with_pods else _WITHOUT_PODS)
        return watching | Result(again_in=turn.again_in)

    def _begin(self, lease: Lease, member_id: UUID) -> bool:
        try:
            with lease.transaction() as session:
                rollout = get_rollout(session, lease.claim.subject_id)
                begin(session, self.context.vault, rollout, member := get_member(session, member_id))
                return member.state == TenantProgress.RUNNING
        except PlaneyardError as error:
            with lease.transaction() as session:
                if (member := get_member(session, member_id)).state == TenantProgress.WAITING:
                    note_refusal(member, error)
            return False

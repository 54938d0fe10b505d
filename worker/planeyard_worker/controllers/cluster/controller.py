"""Makes a pass over a management cluster: sets it up, removes leftovers, checks its isolation, and reads its ranges."""

from datetime import timedelta

import structlog

from planeyard_core.clusters.isolation import is_marked_unisolated
from planeyard_core.clusters.repository import get_cluster, lock_cluster, wake_cluster
from planeyard_core.clusters.schemas import Isolation
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_worker.checks.pods import CheckPods
from planeyard_worker.controllers.cluster.isolation import IsolationCheck, check_isolation
from planeyard_worker.controllers.cluster.leftovers import remove_leftovers
from planeyard_worker.controllers.cluster.ranges import own_cidrs
from planeyard_worker.controllers.cluster.setup import set_up
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import FAILED, BackOff, Result

log = structlog.get_logger(__name__)

_PERIOD, _WHILE_CHECKING, _WHILE_STUCK = timedelta(minutes=1), timedelta(seconds=1), timedelta(seconds=10)
_TRUSTED_FOR = timedelta(hours=1)
_MOST_DNS_RULES = 16


class ClusterController(Controller):
    kind = WorkKind.CLUSTER
    back_off = BackOff(first_seconds=1, longest_seconds=16)

    def hold(self, session: Session, claim: work.Claim) -> None:
        lock_cluster(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with lease.transaction() as session:
            row = get_cluster(session, lease.claim.subject_id)
        try:
            cluster = self.context.clusters.guarded_client(row, lease.renew)
            if row.is_registered and not set_up(lease, row, cluster, self.context.clusters.of(row).crds):
                return FAILED
            return remove_leftovers(lease, row, cluster, self.context.database) | self._reconcile(lease, row, cluster)
        except KubeError as error:
            if _is_check_due(row):
                self._record(lease, row, IsolationCheck(has_ended=False, remark=f"The check cannot be made: {error}"))
            return FAILED

    def _reconcile(self, lease: Lease, row: ClusterRow, cluster: KubeClient) -> Result:
        # Running tenants need the ranges even if the check cannot be made.
        if (cidrs := own_cidrs(cluster)) != row.own_cidrs:
            self._record(lease, row, None, cidrs)
        pods = CheckPods(lease, Applier(cluster), self.context.vault, row)
        if _is_check_due(row):
            check = check_isolation(pods, cluster, f"{row.revision} {row.isolation_checked_at}")
            self._record(lease, row, check)
            if not check.has_ended:
                return Result(again_in=_WHILE_STUCK if check.remark else _WHILE_CHECKING)
        if is_marked_unisolated(row):
            pods.remove_everyones()
        else:
            pods.remove()
        return Result(again_in=_PERIOD)

    def _record(
        self, lease: Lease, checked: ClusterRow, check: IsolationCheck | None, cidrs: list[str] | None = None
    ) -> None:
        with lease.transaction() as session:
            row = get_cluster(session, checked.id)
            before = (row.isolation, row.own_cidrs, row.dns_egress)
            if cidrs is not None:
                row.own_cidrs = cidrs
            # A change of the settings has called for a check of its own.
            if check and row.revision == checked.revision:
                _record_check(session, row, check)
        # This is done without the cluster's lock, so that a creation never waits for it.
        if before != (row.isolation, row.own_cidrs, row.dns_egress):
            with self.context.database.transaction() as session:
                wake_cluster(session, row.id)
                work.nudge(session, WorkKind.POOL)


def _is_check_due(row: ClusterRow) -> bool:
    if is_marked_unisolated(row):
        return False
    is_settled = row.isolation == Isolation.ENFORCED and (row.dns_egress or not row.isolation_remark)
    checked_at = row.isolation_checked_at
    return checked_at is None or utc_now() - checked_at >= (_TRUSTED_FOR if is_settled else _PERIOD)


def _with_earlier(found: list[Document], earlier: list[Document]) -> list[Document]:
    """Nodes may differ in their resolvers, and a check sees those of one. So what earlier ones have found stays."""
    if all(rule in earlier for rule in found):
        return earlier if found else []
    return [*[rule for rule in earlier if rule not in found][-_MOST_DNS_RULES:], *found]


def _record_check(session: Session, row: ClusterRow, check: IsolationCheck) -> None:
    if check.has_ended or check.remark:
        row.isolation_remark = check.remark
    if check.has_ended:
        row.isolation_checked_at = utc_now()
    if check.dns_egress is not None:
        row.dns_egress = _with_earlier(check.dns_egress, row.dns_egress)
    if check.isolation and check.isolation != row.isolation:
        row.isolation = check.isolation
        log.info("the cluster's isolation changed", isolation=row.isolation.value)
        record(session, EventType.CLUSTER_ISOLATION_CHANGED, row.id, {"name": row.name, "isolation": row.isolation})

"""Works out the rules that lead from a cluster's pods to a datastore, and has a pod try them."""

from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from planeyard_core.clusters.isolation import is_marked_unisolated
from planeyard_core.clusters.repository import get_cluster
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.datastores.connection import access_of
from planeyard_core.datastores.paths import CHECKING_PATH, find_path, lock_path, remove_path, wake_users_of
from planeyard_core.datastores.repository import get_datastore, public_spec
from planeyard_core.datastores.tables import DATASTORE_ACCESS, DataStoreRow, PathRow
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform import work
from planeyard_core.platform.database import Session
from planeyard_core.platform.tables import WorkKind
from planeyard_worker.checks.egress import datastore_egress, resolved
from planeyard_worker.checks.pods import CheckPods
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.registry import new_admin
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, RefusedError
from planeyard_worker.render.check_pods import REACHED, Check, datastore_check
from planeyard_worker.render.network_policy import egress_rules
from planeyard_worker.runtime.causes import cluster_unreachable
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, FAILED, BackOff, Result

_BLOCKED = ConditionState(
    False,
    "UnreachableFromPods",
    "The workers reach it, but a pod under a tenant's NetworkPolicy does not. If it runs in the cluster, give its "
    "Service's name as the endpoint, and let its own policy admit the namespace planeyard-checks-<id> too. Otherwise "
    "check its firewall, and that pods can resolve its name.",
)
_TRUSTED_FOR, _TRY_AGAIN, _WHILE_CHECKING = timedelta(days=1), timedelta(seconds=30), timedelta(seconds=1)


class _Found(NamedTuple):
    egress: list[Document] | None
    """These rules lead to the endpoints that are in force. None leaves the stored ones."""
    tried_egress: list[Document] | None
    fault: ConditionState | None


class PathController(Controller):
    kind = WorkKind.PATH
    back_off = BackOff(first_seconds=2, longest_seconds=8)

    def hold(self, session: Session, claim: work.Claim) -> None:
        lock_path(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with lease.transaction() as session:
            if (path := find_path(session, lease.claim.subject_id)) is None:
                return DONE
            row, store = get_cluster(session, path.cluster_id), get_datastore(session, path.datastore_id)
        client = self.context.clusters.guarded_client(row, lease.renew)
        pods = CheckPods(lease, Applier(client), self.context.vault, row)
        if store.deleted_at or not row.reaches(store.name):
            with suppress(KubeError):
                pods.remove()
            with lease.transaction() as session:
                remove_path(session, path.id)
            raise work.WorkEndedError
        try:
            found, has_failed = self._check(client, pods, path, row, store), False
        except KubeError as error:
            # An outage of the cluster says nothing new about a path that has been checked.
            if path.tried_egress is not None and path.tried_generation == store.generation:
                return FAILED
            is_known = path.egress is not None and self._endpoints_in_force(store) == public_spec(store).endpoints
            found = (
                _Found(None, path.egress, _last(path)) if is_known else _Found(None, None, cluster_unreachable(error))
            )
            has_failed = True
        self._record(lease, path, store, found)
        period = timedelta(seconds=self.context.settings.datastore_check_seconds)
        return Result(again_in=_WHILE_CHECKING if found.fault == CHECKING_PATH else period, failed=has_failed)

    def _endpoints_in_force(self, store: DataStoreRow) -> list[str] | None:
        sealed = store.sealed_access
        return list(self.context.vault.open(DATASTORE_ACCESS, store.id, sealed).endpoints) if sealed else None

    def _check(
        self, client: KubeClient, pods: CheckPods, path: PathRow, row: ClusterRow, store: DataStoreRow
    ) -> _Found:
        spec, in_force, egress = public_spec(store), self._endpoints_in_force(store), None
        # The range that is opened for a failover may well hold Planeyard's own database.
        own_hosts = self.context.database.parameters.get("host", "").split(",")
        closed = [*row.closed_cidrs, *(address for host in own_hosts for address in resolved(host))]
        if in_force not in (None, spec.endpoints):
            with suppress(DataStoreError):
                egress = datastore_egress(client, in_force or (), closed, spec.failover_cidrs)
        # The endpoints in use count as good until they are shown not to be.
        is_known = in_force == spec.endpoints and (path.egress is not None or not row.is_registered)
        try:
            tried = datastore_egress(client, spec.endpoints, closed, spec.failover_cidrs)
            if not spec.endpoints:
                new_admin(access_of(spec, {})).check_cluster(Applier(client))
        except DataStoreError as error:
            if is_known and spec.endpoints and path.egress is not None:
                return _Found(None, path.egress, _last(path))
            return _Found(egress, None, ConditionState(False, error.reason, str(error)))
        fault = None
        if spec.endpoints and not is_marked_unisolated(row):
            rules = egress_rules(row.dns_egress, tried, row.closed_cidrs)
            fault = _try_with_pod(pods, datastore_check(spec.endpoints, rules), path, store, is_known=is_known)
        is_usable = in_force == spec.endpoints and (is_known or fault is None)
        return _Found(tried if is_usable else egress, tried, fault)

    def _record(self, lease: Lease, before: PathRow, store: DataStoreRow, found: _Found) -> None:
        with lease.transaction() as session:
            path = find_path(session, before.id)
            assert path
            # If the datastore has taken other settings meanwhile, it has set the rules for those.
            if found.egress is not None and get_datastore(session, store.id).sealed_access == store.sealed_access:
                path.egress = found.egress
            path.tried_generation, path.tried_egress = store.generation, found.tried_egress
            path.fault_reason, path.fault_message = found.fault[1:] if found.fault else (None, None)
        has_verdict = (path.tried_generation, path.fault_reason) != (before.tried_generation, before.fault_reason)
        if has_verdict or path.egress != before.egress:
            with self.context.database.transaction() as session:
                if path.egress != before.egress:
                    wake_users_of(session, path)
                work.mark_due(session, [store.id])
                work.nudge(session, WorkKind.POOL)


def _try_with_pod(
    pods: CheckPods, check: Check, path: PathRow, store: DataStoreRow, *, is_known: bool
) -> ConditionState | None:
    """The pod stays when it has ended, and is the record of its result."""
    try:
        pod = pods.run(check)
        report, trouble = pod.report(), pod.trouble
        is_spent = pod.is_lost if report is None else pod.age > (_TRUSTED_FOR if REACHED in report else _TRY_AGAIN)
        pods.remove(but=() if is_spent else [pod.name])
    except RefusedError as error:
        report, trouble = None, f"No pod can be started to try it: {error}"
    if report is not None:
        return None if REACHED in report else _BLOCKED
    if trouble and not is_known:
        return ConditionState(False, "PathNotChecked", trouble)
    return (_last(path) if path.tried_generation == store.generation else None) or (None if is_known else CHECKING_PATH)


def _last(path: PathRow) -> ConditionState | None:
    """Returns the last verdict of a pod, which stands while the next one runs."""
    return _BLOCKED if path.fault_reason == _BLOCKED.reason else None

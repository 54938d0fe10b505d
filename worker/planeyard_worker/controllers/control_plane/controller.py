"""Makes a pass over a control plane: loads its rows, runs the phases, and reports whatever they have observed.

The same phases serve creation, change and repair, since each writes only what differs.
"""

from collections.abc import Iterator
from functools import partial

import structlog

from planeyard_core.control_planes.names import shares_namespace
from planeyard_core.control_planes.repository import hold_control_plane
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import PlaneyardError
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform import work
from planeyard_core.platform.database import Session
from planeyard_core.platform.tables import WorkKind
from planeyard_worker.controllers.control_plane.applied.adoption import may_overwrite
from planeyard_worker.controllers.control_plane.applied.resource import follow_applied_resource
from planeyard_worker.controllers.control_plane.inside.access import reconcile_inside, serve_waiting_callers
from planeyard_worker.controllers.control_plane.inside.availability import check_availability
from planeyard_worker.controllers.control_plane.objects import name_taken
from planeyard_worker.controllers.control_plane.patrol import patrol
from planeyard_worker.controllers.control_plane.phases.blocked_probes import detect_blocked_probes
from planeyard_worker.controllers.control_plane.phases.certificates import issue_certificates
from planeyard_worker.controllers.control_plane.phases.deployment import observe_rollout, write_deployment
from planeyard_worker.controllers.control_plane.phases.expiry import rotate_expiring_ca
from planeyard_worker.controllers.control_plane.phases.files import remove_unused_files, write_mounted_files
from planeyard_worker.controllers.control_plane.phases.generators import write_generated_kubeconfigs
from planeyard_worker.controllers.control_plane.phases.isolation import require_isolation
from planeyard_worker.controllers.control_plane.phases.kamaji_pods import (
    follow_kamaji_pods,
    forget_kamaji,
    judge_kamaji_pods,
)
from planeyard_worker.controllers.control_plane.phases.network import write_network_policy, write_service
from planeyard_worker.controllers.control_plane.phases.own_resource import write_own_resource
from planeyard_worker.controllers.control_plane.phases.pause import check_pause
from planeyard_worker.controllers.control_plane.phases.relocation import await_own_login, observe_endpoint
from planeyard_worker.controllers.control_plane.phases.restored import require_current_rows
from planeyard_worker.controllers.control_plane.phases.routes import write_routes
from planeyard_worker.controllers.control_plane.phases.stopping import keep_pods_off
from planeyard_worker.controllers.control_plane.phases.storage import (
    claim_storage_names,
    load_blueprint,
    provision_storage,
)
from planeyard_worker.controllers.control_plane.phases.teardown import (
    erase_data,
    keep_data,
    remove_pods,
    start_purge_if_due,
    wait_for_backup,
)
from planeyard_worker.controllers.control_plane.phases.warm import record_claim, require_never_claimed
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass, PassPhase
from planeyard_worker.controllers.control_plane.status.report import report
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.kube.errors import KubeError, NotOursError, RefusedError, WrongClusterError
from planeyard_worker.runtime.causes import INTERNAL_ERROR, cluster_unreachable
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, FAILED, BackOff, Result

log = structlog.get_logger(__name__)


FIRST: tuple[PassPhase, ...] = (
    require_never_claimed,
    record_claim,
    serve_waiting_callers,
    check_availability,
    await_own_login,
    require_current_rows,
    check_pause,
    follow_applied_resource,
)
LIVING: tuple[PassPhase, ...] = (
    require_isolation,
    write_own_resource,
    keep_pods_off,
    load_blueprint,
    claim_storage_names,
    write_service,
    issue_certificates,
    judge_kamaji_pods,
    write_mounted_files,
    provision_storage,
    write_network_policy,
    write_deployment,
    write_routes,
    write_generated_kubeconfigs,
    observe_rollout,
    follow_kamaji_pods,
    remove_unused_files,
    detect_blocked_probes,
    observe_endpoint,
    reconcile_inside,
    forget_kamaji,
    rotate_expiring_ca,
)

DELETED: tuple[PassPhase, ...] = (
    start_purge_if_due,
    remove_pods,
    wait_for_backup,
    keep_data,
    erase_data,
)


# Nothing can be removed from a cluster that has been deleted, but the data is in the datastore.
WITHOUT_CLUSTER: tuple[PassPhase, ...] = (
    require_never_claimed,
    start_purge_if_due,
    wait_for_backup,
    keep_data,
    erase_data,
)


class ControlPlaneController(Controller):
    kind = WorkKind.CONTROL_PLANE
    back_off = BackOff(first_seconds=0.1, longest_seconds=20)

    def hold(self, session: Session, claim: work.Claim) -> None:
        hold_control_plane(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with self.context.watchdog.step():
            current = self._begin(lease)
            return patrol(current) if lease.claim.is_patrol else report(current, _run_phases(current))

    def _begin(self, lease: Lease) -> Pass:
        with self.context.database.autocommit() as session:
            current = Pass(self.context, lease, session)
        if shares_namespace(current.plane):
            current.cluster = current.cluster.with_overwrite_check(partial(may_overwrite, current))
        current.cluster.succeeds_kamaji = bool(current.plane.kamaji_pods) and not current.keeps_kamaji_pods
        return current


def _phases(current: Pass) -> Iterator[PassPhase]:
    if current.plane.cluster.deleted_at:
        yield from WITHOUT_CLUSTER
        return
    yield from FIRST
    # This is asked only now, since following a resource can start a deletion, or undo one.
    yield from DELETED if current.plane.phase == Phase.DELETING else LIVING


def _run_phases(current: Pass) -> Result:
    observed, result = current.observed, DONE
    try:
        for phase in _phases(current):
            result |= phase(current)
    except work.LeaseLostError:
        raise
    except NotReadyError as waiting:
        observed.interruption = waiting.condition
        return result | waiting.result
    except Exception as error:
        observed.interruption = _cause(error)
        if isinstance(error, DataStoreError):
            observed.storage_error = error
        return result | FAILED
    return result


def _cause(error: Exception) -> ConditionState:
    match error:
        case DataStoreError():
            return ConditionState(False, error.reason, str(error))
        case NotOursError():
            return name_taken(error)
        case WrongClusterError():
            return ConditionState(False, "WrongCluster", str(error))
        case RefusedError():
            return ConditionState(False, "ClusterRefused", f"The management cluster refused a request: {error}")
        case KubeError():
            return cluster_unreachable(error)
        case PlaneyardError():
            return ConditionState(False, error.reason, error.message)
    log.error("pass failed", exc_info=error)
    return INTERNAL_ERROR

"""Writes what a pass has observed into the rows: the control plane's, the operation's and the credentials'."""

from datetime import datetime, timedelta

import structlog

from planeyard_core.control_planes.effective import is_stopped_by_provider
from planeyard_core.control_planes.kamaji_pods import kamaji_pods_of
from planeyard_core.control_planes.pass_rows import pass_rows
from planeyard_core.control_planes.removal import note_deleted, note_erased
from planeyard_core.control_planes.repository import store_pod_template
from planeyard_core.control_planes.reservations import make_reclaimable
from planeyard_core.control_planes.schemas import CertificateStatus, Phase
from planeyard_core.control_planes.status import enter_phase, set_conditions
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.credentials.repository import note_bindings
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path
from planeyard_core.operations.repository import end_operation
from planeyard_core.operations.schemas import OperationKind, OperationState
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.spec.merging.layers import REPLICAS
from planeyard_core.usage.repository import note_no_pod
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_worker.controllers.control_plane.inside.replicas import replica_urls
from planeyard_worker.controllers.control_plane.state import Observed, ObservedRemoval, Pass
from planeyard_worker.controllers.control_plane.status.backup_schedule import start_due_backup
from planeyard_worker.controllers.control_plane.status.conditions import Conditions, authority_expiries
from planeyard_worker.controllers.control_plane.status.rotations import rotations_of
from planeyard_worker.drivers.errors import STORAGE_NAME_TAKEN
from planeyard_worker.render.service import node_ports_of
from planeyard_worker.runtime.metrics import TIME_TO_READY
from planeyard_worker.workflows.engine import advance
from planeyard_worker.workflows.table import Observation

log = structlog.get_logger(__name__)

# A worker that froze before a deletion may still create something afterwards, so one more pass follows.
_LAST_SWEEP_AFTER = timedelta(hours=1)
_REVOKING = ConditionState(False, "RevokingCredentials", "A credential of its former project is still bound in it.")
# Only these wait for sign-on and for the plan's manifests, so that a fault of either fails no scaling or upgrade.
_CHANGING_SETTINGS = (OperationKind.CREATE, OperationKind.UPDATE, OperationKind.REFRESH)


def report_to_rows(session: Session, current: Pass, ready: ConditionState, states: Conditions) -> datetime | None:
    """Returns the time, if any, by which the next pass has to be made."""
    observed, now, due = current.observed, current.now, list[datetime | None]()
    plane, _, workflow, operation, _ = pass_rows(session, current.plane.id)
    tenant = plane.tenant
    if operation and current.operation and operation.id == current.operation.id:
        _start_operation_clock(operation, now + current.context.operation_deadline)
    is_same_side = plane.cluster_id == current.plane.cluster_id
    if is_same_side:
        _record_observations(session, plane, observed)
        if observed.keys:
            plane.key_rotations = rotations_of(current, observed.keys.identity)
        # Until its endpoint has moved, the old side is the one that is asked, counted and billed.
        if not current.is_arriving or observed.has_endpoint:
            _record_serving_side(current, plane)
    if observed.storage_provisioned and current.plane.storage_ready_at is None:
        plane.storage_ready_at = now
    record_grants(session, current)
    if plane.purging:
        # A purge that was asked for during this pass must not be taken for done.
        observed.removal.retained_until = None
    if operation and observed.removal.left_behind and plane.erased_at is None:
        operation.warnings = [observed.removal.left_behind]
    if tenant:
        schedule = start_due_backup(session, tenant, now, is_ready=ready.holds)
        due.append(schedule.next_at)
        states = states | schedule.conditions
    # If the rows changed during the pass, its conditions are stale, and another pass is due already.
    if is_same_side and _progress(operation, workflow) == _progress(current.operation, current.workflow):
        if tenant and workflow:
            seen = Observation(
                observed.deployment,
                observed.pods_stopped,
                observed.is_at_rest,
                observed.is_rolled_out,
                observed.has_endpoint,
                ready,
                now,
            )
            due.append(advance(session, tenant, workflow, seen, current.context))
        _record_status(session, current, plane, None if workflow else operation, ready, states)
        _record_phase(session, current, plane, operation, ready)
        due.append(_record_removal(session, plane, observed.removal, now))
    if tenant and not (plane.ready_replicas or observed.has_just_started):
        note_no_pod(session, tenant)
    if plane.retained_until and plane.retained_until > now:
        due.append(plane.retained_until)
    elif operation and not (operation.state.ended or plane.workflow_id):
        due.append(operation.deadline_at)
    return min(filter(None, due), default=None)


def _start_operation_clock(operation: OperationRow, deadline: datetime) -> None:
    """The deadline runs from the first pass, so time spent queued fails nothing. A deletion never gives up."""
    if operation.state == OperationState.PENDING:
        operation.state = OperationState.RUNNING
        operation.deadline_at = None if operation.kind.removes else deadline


def _progress(operation: OperationRow | None, workflow: WorkflowRow | None) -> object:
    return operation and operation.generation, workflow and workflow.stage


def _record_status(
    session: Session,
    current: Pass,
    plane: ControlPlaneRow,
    operation: OperationRow | None,
    ready: ConditionState,
    states: Conditions,
) -> None:
    """Stores the conditions, and ends `operation` if it is done or has failed."""
    set_conditions(session, plane, states, current.now)
    if ready.holds and not plane.first_ready_at:
        plane.first_ready_at = current.now
        if plane.tenant:
            TIME_TO_READY.observe((utc_now() - plane.tenant.created_at).total_seconds())
    may_have_caused_it = ready.holds and operation and operation.kind in _CHANGING_SETTINGS
    awaited = (may_have_caused_it and current.observed.inside.pending) or ready
    if operation and operation.kind == OperationKind.TRANSFER and ready.holds and _has_revoked_grants(current):
        awaited = _REVOKING
    if operation and (ending := _advance_operation(operation, awaited, current.observed, current.now)):
        end_operation(session, plane.owner, operation, ending)


def _has_revoked_grants(current: Pass) -> bool:
    return any(row.revoked_at and row.id not in current.observed.inside.unbound for row in current.grants)


def _record_phase(
    session: Session, current: Pass, plane: ControlPlaneRow, operation: OperationRow | None, ready: ConditionState
) -> None:
    if plane.phase == Phase.DELETING:
        phase = Phase.DELETING
    elif plane.workflow_id:
        phase = Phase.UPDATING if plane.first_ready_at else Phase.PROVISIONING
    elif current.observed.is_at_rest:
        phase = Phase.SUSPENDED if is_stopped_by_provider(current.plane) else Phase.SLEEPING
    elif ready.holds:
        phase = Phase.READY
    elif plane.is_starting:
        phase = Phase.FAILED if operation and operation.state == OperationState.FAILED else Phase.PROVISIONING
    else:
        phase = Phase.UPDATING if operation and not operation.state.ended else Phase.NOT_READY
    if phase != plane.phase:
        log.info("phase changed", phase=phase.value, reason=ready.reason)
    elif current.observed.has_just_started:
        # Its usage has the terms that it was admitted with, and the next pass is about to meter it.
        return
    enter_phase(session, plane, phase, ready)


def _record_removal(
    session: Session, plane: ControlPlaneRow, removal: ObservedRemoval, now: datetime
) -> datetime | None:
    """Returns the time, if any, of one more pass."""
    if removal.is_gone and plane.deleted_at is None:
        note_deleted(session, plane, now, removal.retained_until)
    if removal.retained_until and not removal.is_exposed:
        make_reclaimable(session, plane)
    if not removal.erased or plane.erased_at:
        return None
    note_erased(session, plane, now, left_behind=bool(removal.left_behind))
    log.info("tenant erased", left_behind=removal.left_behind)
    return now + _LAST_SWEEP_AFTER


def record_grants(session: Session, current: Pass) -> None:
    """Stores which grants were bound or unbound, and wakes the callers that wait for them."""
    inside = current.observed.inside
    if inside.bound or inside.unbound:
        note_bindings(session, current.plane.owner, inside.bound, inside.unbound, current.now)
        announce_change(session, current.plane.id)


def _record_observations(session: Session, plane: ControlPlaneRow, observed: Observed) -> None:
    plane.inside_fingerprint = observed.inside.fingerprint
    if observed.inside.nodes:
        plane.nodes, plane.ready_nodes = observed.inside.nodes
    if keys := observed.keys:
        dates = authority_expiries(keys.identity) | {
            name: keys.leaves[name].pair.expires_at for name in sorted(keys.leaves)
        }
        if (kamaji := kamaji_pods_of(plane)) and kamaji.is_kept:
            dates = authority_expiries(keys.identity) | kamaji.expiries
        plane.certificates = [CertificateStatus(name=name, expires_at=at).document() for name, at in dates.items()]
        plane.first_expiry = min(dates.values())
    if observed.new_template:
        store_pod_template(session, plane.id, *observed.new_template)
    if observed.resource:
        plane.resource_replicas = at_path(observed.resource, f"spec.{REPLICAS}")
    if observed.addresses:
        plane.service_address = observed.addresses.cluster_ip


def _record_serving_side(current: Pass, plane: ControlPlaneRow) -> None:
    observed = current.observed
    if observed.service:
        plane.served_node_ports = node_ports_of(observed.service)
    if observed.way_in and observed.addresses and observed.deployment:
        status = observed.deployment.get("status", {})
        plane.endpoint = f"https://{observed.addresses.public}"
        plane.service_url, plane.server_name = observed.way_in
        if observed.rollout:
            plane.replica_urls = replica_urls(current)
        plane.load_balancer_address = observed.addresses.load_balancer
        plane.replicas, plane.ready_replicas = status.get("replicas", 0), status.get("readyReplicas", 0)
        plane.running_version = observed.version or plane.running_version


def _advance_operation(
    operation: OperationRow, ready: ConditionState, observed: Observed, now: datetime
) -> OperationState | None:
    """Updates the operation's stage. Returns the state in which it ends, or None if it does not end now."""
    done = ready.holds or observed.is_at_rest or observed.removal.is_gone
    if operation.state.ended:
        # A workflow that has failed is over. Only an operation that has failed below has its reason as its stage.
        if done and operation.stage == operation.error_reason:
            operation.recovered_at = operation.recovered_at or now
        return None
    # Waiting does not free a name that someone else has in the datastore.
    is_hopeless = ready.reason == STORAGE_NAME_TAKEN or (operation.deadline_at and now >= operation.deadline_at)
    # Its workflow has failed, so the operation keeps the stage at which that happened.
    if operation.error_reason:
        return OperationState.FAILED if done or is_hopeless else None
    operation.stage = "Done" if done else ready.reason
    if done:
        return OperationState.SUCCEEDED
    if is_hopeless:
        operation.error_reason, operation.error_message = ready.reason, ready.message
        return OperationState.FAILED
    return None

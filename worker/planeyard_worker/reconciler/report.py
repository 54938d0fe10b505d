"""Writes what a pass found into the tenant's row, its operation and its credentials."""

from datetime import datetime, timedelta

import structlog
from sqlalchemy.orm import Session

from planeyard_core.control_planes.removal import note_deleted, note_erased
from planeyard_core.control_planes.reservations import let_yield
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.status import enter_phase, set_conditions
from planeyard_core.credentials.repository import note_bindings
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path
from planeyard_core.operations.repository import end_operation, newest_operation
from planeyard_core.operations.schemas import OperationState
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import REPLICAS
from planeyard_core.usage.repository import note_no_pod
from planeyard_core.workflows.repository import transfer_of
from planeyard_worker.metrics import TIME_TO_READY
from planeyard_worker.reconciler.backup_schedule import keep_schedule
from planeyard_worker.reconciler.state import Findings, Pass
from planeyard_worker.reconciler.transfer import advance_transfer

log = structlog.get_logger(__name__)

# A worker that froze before a deletion may still create something afterwards, so one more pass follows.
_LAST_SWEEP_AFTER = timedelta(hours=1)


def start_operation_clock(operation: OperationRow, deadline: datetime) -> None:
    """The deadline runs from the first pass, so time spent queued fails nothing. A deletion never gives up."""
    if operation.state == OperationState.PENDING:
        operation.state = OperationState.RUNNING
        operation.deadline_at = None if operation.kind.removes else deadline


def report_to_row(session: Session, current: Pass) -> datetime | None:
    """Returns the time, if any, by which the next pass has to be made."""
    found, now = current.found, current.now
    tenant = session.get_one(TenantRow, current.tenant.id)
    operation, transfer = newest_operation(session, tenant), transfer_of(session, tenant)
    _record_observations(tenant, found)
    record_grants(session, current)
    if tenant.control_plane.purging:
        # A purge that was asked for during this pass must not be taken for done.
        found.retained_until = None
    if found.left_behind and tenant.control_plane.erased_at is None:
        operation.warnings = [found.left_behind]
    appointments = [keep_schedule(session, tenant, current)]

    # After a change during the pass its verdicts are about the past, and another pass is due already.
    stages = [one and one.stage for one in (transfer, current.transfer)]
    if tenant.generation == current.tenant.generation and stages[0] == stages[1]:
        ready, ending = found.ready, None
        if transfer:
            appointments.append(advance_transfer(session, tenant, transfer, current))
        else:
            ending = _advance(operation, ready, found, now)
        set_conditions(session, tenant.control_plane, found.verdicts, now)
        if ready.holds and not tenant.control_plane.first_ready_at:
            tenant.control_plane.first_ready_at = now
            TIME_TO_READY.observe((utc_now() - tenant.created_at).total_seconds())
        if ending:
            end_operation(session, tenant, operation, ending)
        if (phase := _phase(tenant, operation, found)) != tenant.control_plane.phase:
            log.info("phase changed", phase=phase.value, reason=ready.reason)
        enter_phase(session, tenant.control_plane, phase, ready)
        appointments.append(_record_departure(session, tenant, found, now))
    if not tenant.control_plane.ready_replicas:
        note_no_pod(session, tenant)

    appointment = None if operation.state.ended or tenant.control_plane.transfer_id else operation.deadline_at
    if tenant.control_plane.retained_until and tenant.control_plane.retained_until > now:
        appointment = tenant.control_plane.retained_until
    return min(filter(None, [appointment, *appointments]), default=None)


def _record_departure(session: Session, tenant: TenantRow, found: Findings, now: datetime) -> datetime | None:
    """Returns the time, if any, of one more pass."""
    if found.is_gone and tenant.deleted_at is None:
        note_deleted(session, tenant.control_plane, now, found.retained_until)
    if found.retained_until and not found.is_exposed:
        let_yield(session, tenant.control_plane)
    if not found.erased or tenant.control_plane.erased_at:
        return None
    note_erased(session, tenant.control_plane, now, left_behind=bool(found.left_behind))
    log.info("tenant erased", left_behind=found.left_behind)
    return now + _LAST_SWEEP_AFTER


def record_grants(session: Session, current: Pass) -> None:
    """Also wakes whoever waits on this tenant, for a credential or for anything else in the transaction."""
    found = current.found
    if found.bound or found.unbound:
        note_bindings(session, current.tenant, found.bound, found.unbound, current.now)
    announce_change(session, current.tenant.id)


def record_nodes(tenant: TenantRow, found: Findings) -> None:
    if found.nodes:
        tenant.control_plane.nodes, tenant.control_plane.ready_nodes = found.nodes


def _record_observations(tenant: TenantRow, found: Findings) -> None:
    record_nodes(tenant, found)
    tenant.control_plane.inside_fingerprint = found.fingerprint
    if found.certificates:
        tenant.control_plane.certificates = found.certificates
        tenant.control_plane.first_expiry = min(datetime.fromisoformat(one["expiresAt"]) for one in found.certificates)
    if found.resource:
        tenant.control_plane.resource_replicas = at_path(found.resource, f"spec.{REPLICAS}")
    if found.service:
        ports = found.service["spec"]["ports"]
        tenant.control_plane.served_node_ports = {
            port["name"]: port["nodePort"] for port in ports if "nodePort" in port
        }
    if found.blueprint and found.addresses and found.deployment:
        status = found.deployment.get("status", {})
        tenant.control_plane.endpoint = f"https://{found.addresses.public}"
        tenant.control_plane.service_url = found.blueprint.url(found.addresses.cluster_ip)
        tenant.control_plane.load_balancer_address = found.addresses.load_balancer
        tenant.control_plane.replicas, tenant.control_plane.ready_replicas = (
            status.get("replicas", 0),
            status.get("readyReplicas", 0),
        )
        tenant.control_plane.running_version = found.version or tenant.control_plane.running_version


def _advance(operation: OperationRow, ready: ConditionState, found: Findings, now: datetime) -> OperationState | None:
    """The state in which it ends, if it does."""
    if operation.state.ended:
        return None
    done = ready.holds or found.asleep or found.stopped or found.is_gone
    is_hopeless = found.refused or (operation.deadline_at and now >= operation.deadline_at)
    # A transfer has failed, and keeps the stage at which it did.
    if operation.error_reason:
        return OperationState.FAILED if done or is_hopeless else None
    operation.stage = "Done" if done else ready.reason
    if done:
        return OperationState.SUCCEEDED
    if is_hopeless:
        operation.error_reason, operation.error_message = ready.reason, ready.message
        return OperationState.FAILED
    return None


def _phase(tenant: TenantRow, operation: OperationRow, found: Findings) -> Phase:
    if tenant.control_plane.phase == Phase.DELETING:
        return Phase.DELETING
    if tenant.control_plane.transfer_id:
        return Phase.UPDATING if tenant.control_plane.first_ready_at else Phase.PROVISIONING
    if found.stopped:
        return Phase.SUSPENDED
    if found.asleep:
        return Phase.SLEEPING
    if found.ready.holds:
        return Phase.READY
    if tenant.control_plane.first_ready_at is None:
        return Phase.FAILED if operation.state == OperationState.FAILED else Phase.PROVISIONING
    return Phase.NOT_READY if operation.state.ended else Phase.UPDATING

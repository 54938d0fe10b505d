"""The stages of a transfer that wait for pods. Stopping them is the fence: the tenant's admin cannot undo it."""

from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.backups.repository import has_pending_backup
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.schemas import Inheritance
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ON_DATASTORE, ConditionState
from planeyard_core.platform.database import advisory_lock
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import end_transfer, enter_stage, keep_source, note_failure
from planeyard_core.workflows.schemas import Stage
from planeyard_core.workflows.tables import TransferRow
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.objects import ours
from planeyard_worker.reconciler.rollout import pod_state
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.render.blueprint import tenant_of

_WITH_A_SLOT = (Stage.PREPARING, Stage.STOPPING, Stage.COPYING)
_LOOK_FOR_A_SLOT = timedelta(seconds=2)
# A pass is due at a stage's deadline. If it comes this late, the time went by with no worker, and is given again.
_NO_WORKER_AFTER = timedelta(seconds=10)


def transferring(transfer: TransferRow) -> ConditionState:
    what = "restored from a backup" if transfer.backup_id else "moved to another datastore"
    return ConditionState(False, "Transferring", f"The tenant is being {what}. Its operation has the stage.")


def judge_placement(current: Pass) -> None:
    """A resource goes on naming the target of a move that failed, so its owner has to be told."""
    tenant, wanted = current.tenant, spec_of(current.tenant.control_plane).data_store
    current.found.verdicts[ON_DATASTORE] = None
    if wanted != tenant.control_plane.datastore.name and not current.transfer:
        cause = f" {current.operation.error_message}" if current.operation.error_reason else ""
        message = f"The tenant is on '{tenant.control_plane.datastore.name}', and not on '{wanted}'.{cause}"
        current.found.verdicts[ON_DATASTORE] = ConditionState(False, "NotMoved", message)


def keep_pods_off(current: Pass) -> None:
    """Ends the pass if the tenant must not run."""
    transfer, is_empty = current.transfer, current.tenant.control_plane.inheritance == Inheritance.AWAITED
    if transfer and (transfer.stage.is_fenced or is_empty):
        if current.tenant.control_plane.replicas or current.tenant.control_plane.ready_replicas:
            current.note(replicas=0, ready_replicas=0)
        current.found.fenced = stop_pods(current)
        raise NotYetError(*transferring(transfer)[1:])
    if is_empty:
        raise NotYetError("CloneFailed", "The backup could not be copied; the operation says why. Delete the tenant.")


def stop_pods(current: Pass) -> bool:
    """Whether they have all gone. It renders nothing, so it works whatever else is wrong with the tenant."""
    tenant, cluster = current.tenant, current.cluster
    deployment = cluster.get(kinds.DEPLOYMENT.path(tenant.control_plane.namespace, tenant.control_plane.resource_name))
    if deployment and tenant_of(deployment) == str(tenant.id):
        if deployment["spec"]["replicas"]:
            cluster.patch(deployment, {"spec": {"replicas": 0}})
            return False
        if not _is_observed(deployment) or deployment["status"].get("replicas"):
            return False
    return all(pod_state(pod).is_past for pod in ours(current, kinds.POD).values())


def advance_transfer(session: Session, tenant: TenantRow, transfer: TransferRow, current: Pass) -> datetime | None:
    """Returns the time, if any, by which the next pass has to be made."""
    found, now, stage = current.found, current.now, transfer.stage
    patience = timedelta(seconds=current.settings.operation_deadline_seconds)
    # A restore is also for a tenant whose pass gets nowhere, since its storage is lost.
    if stage == Stage.QUEUED and ((transfer.backup_id and not found.deployment) or _could_restart(found.deployment)):
        # A backup that was asked for first must have the data from before the restore.
        is_second = transfer.backup_id and has_pending_backup(session, tenant.id)
        if is_second or not _has_slot(session, current.settings.max_copies):
            transfer.stage_since = now
            return now + _LOOK_FOR_A_SLOT
        enter_stage(session, tenant, transfer, Stage.PREPARING)
    elif stage in (Stage.STOPPING, Stage.STOPPING_AGAIN) and found.fenced:
        enter_stage(session, tenant, transfer, Stage.COPYING if stage == Stage.STOPPING else Stage.TAKING_BACK)
    elif stage == Stage.STARTING and (found.asleep or found.stopped or _is_serving(found.deployment)):
        enter_stage(session, tenant, transfer, Stage.CLEANING)
    elif stage in (Stage.QUEUED, Stage.STOPPING, Stage.STARTING, Stage.STOPPING_AGAIN):
        if now > transfer.stage_since + patience + _NO_WORKER_AFTER:
            transfer.stage_since = now
        if now < transfer.stage_since + patience:
            return transfer.stage_since + patience
        _give_up(session, tenant, transfer, found.ready, now + patience)
    return None


def _give_up(
    session: Session, tenant: TenantRow, transfer: TransferRow, cause: ConditionState, deadline: datetime
) -> None:
    if transfer.stage == Stage.STOPPING_AGAIN:
        keep_source(session, tenant, transfer)
    elif transfer.stage == Stage.STOPPING and cause.reason == "Transferring":
        note_failure(
            session, tenant, ConditionState(False, "PodsNotStopped", "A pod did not stop. Look for a dead node.")
        )
    else:
        note_failure(session, tenant, cause)
    if transfer.stage == Stage.STARTING:
        enter_stage(session, tenant, transfer, Stage.STOPPING_AGAIN)
    else:
        end_transfer(session, tenant, transfer.stage_since if transfer.stage == Stage.QUEUED else deadline)


def _has_slot(session: Session, slots: int) -> bool:
    """Asked before the pods stop, so that no tenant is down while it waits for its turn."""
    advisory_lock(session, "transfers")
    busy = select(func.count(TransferRow.id)).join(ControlPlaneRow, ControlPlaneRow.transfer_id == TransferRow.id)
    return session.scalars(busy.where(TransferRow.stage.in_(_WITH_A_SLOT))).one() < slots


def _could_restart(deployment: Document | None) -> bool:
    """Not while old pods serve in place of new ones that may never start."""
    if not (deployment and _is_observed(deployment)):
        return False
    status = deployment["status"]
    return not status.get("readyReplicas") or bool(status.get("updatedReplicas") == status.get("replicas"))


def _is_serving(deployment: Document | None) -> bool:
    return bool(deployment and deployment.get("status", {}).get("readyReplicas"))


def _is_observed(deployment: Document) -> bool:
    return bool(deployment.get("status", {}).get("observedGeneration") == deployment["metadata"]["generation"])

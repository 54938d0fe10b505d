"""The stages that transfers have in common."""

from datetime import timedelta

from planeyard_core.models.conditions import ConditionState
from planeyard_core.operations.repository import add_warnings
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.schemas import Stage
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_core.workflows.transfers import get_transfer, old_storage, swap_storage
from planeyard_worker.runtime.result import Result
from planeyard_worker.workflows.job import Job
from planeyard_worker.workflows.table import END_ANYWAY, FAIL, OnFailure, Step, Wait
from planeyard_worker.workflows.transfer.copy import Transfer
from planeyard_worker.workflows.transfer.inactive_storage import LAST_SWEEP_AFTER, erase_inactive_storage
from planeyard_worker.workflows.transfer.old_storage import OldStorage, secure_old_storage
from planeyard_worker.workflows.waits import PODS_NOT_STOPPED, pods_have_stopped, runs_again

_WHILE_KEPT = timedelta(seconds=30)


def _keep_old_storage(session: Session, tenant: TenantRow, workflow: WorkflowRow) -> None:
    get_transfer(session, workflow.id).keeps_source = True
    warning = "The tenant stays on its new storage, which may have taken writes. The old is kept until a pod is ready."
    add_warnings(session, tenant, [warning])


def _take_back(job: Job) -> None:
    """Switches back only if no pod has written to the new storage, since that write would be lost."""
    transfer = Transfer(job)
    is_untouched = transfer.present_storage().digest() == transfer.row.digest
    with job.completing() as (session, tenant):
        if is_untouched and (old := old_storage(session, job.workflow.id)):
            swap_storage(session, tenant.control_plane, old)
        else:
            _keep_old_storage(session, tenant, job.workflow)


def _clean_up(job: Job) -> None:
    old = secure_old_storage(Transfer(job))
    if old == OldStorage.BEING_BACKED_UP:
        # The end of that backup marks this workflow due.
        return
    warnings = erase_inactive_storage(job, source_too=True) if old == OldStorage.SAVED else [old.value]
    with job.completing() as (session, tenant):
        add_warnings(session, tenant, warnings)


def sweep(job: Job) -> Result:
    """Erases what a transfer that has ended has left, as soon as nothing needs it."""
    plane, transfer = job.tenant.control_plane, Transfer(job)
    is_needed = transfer.row.source_is_unique or (transfer.row.keeps_source and not plane.ready_replicas)
    keeps = not plane.purging and (is_needed or secure_old_storage(transfer) != OldStorage.SAVED)
    left = erase_inactive_storage(job, source_too=not keeps)
    if plane.purging and not plane.erased_at:
        with job.lease.transaction() as session:
            work.mark_due(session, [plane.id])
    is_recent = utc_now() - job.workflow.stage_since < LAST_SWEEP_AFTER
    return Result(again_in=_WHILE_KEPT if keeps else LAST_SWEEP_AFTER if is_recent else None, failed=bool(left))


_STAY = OnFailure(fails_operation=False, also=_keep_old_storage)

STOP_PODS = Wait(
    Stage.STOPPING,
    until=pods_have_stopped,
    then=Stage.COPYING,
    on_failure=FAIL,
    timeout=PODS_NOT_STOPPED,
    stops_pods=True,
    takes_slot=True,
)
START_PODS = Wait(Stage.STARTING, until=runs_again, then=Stage.CLEANING, on_failure=OnFailure(Stage.STOPPING_AGAIN))
CLEAN_UP = Step(Stage.CLEANING, run=_clean_up, then=None, on_failure=END_ANYWAY)
# These two follow only if no pod gets ready on the new storage.
STOP_PODS_AGAIN = Wait(
    Stage.STOPPING_AGAIN, until=pods_have_stopped, then=Stage.TAKING_BACK, on_failure=_STAY, stops_pods=True
)
TAKE_BACK = Step(Stage.TAKING_BACK, run=_take_back, then=None, on_failure=_STAY, stops_pods=True)


def transferring(how: str) -> ConditionState:
    return ConditionState(False, "Transferring", f"The tenant is being {how}. Its operation has the stage.")

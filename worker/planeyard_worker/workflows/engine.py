"""Takes a workflow through its table of stages. The stage is stored, so any worker can go on from it."""

from datetime import datetime, timedelta

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import count_running, get_workflow, note_failure
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, FAILED, Result
from planeyard_worker.runtime.tries import cause_to_give_up, require_tries_left
from planeyard_worker.workflows.job import Job, StageChangedError, enter_or_end
from planeyard_worker.workflows.registry import TABLES, table_of
from planeyard_worker.workflows.table import Observation, OnFailure, Step, Wait

_LOOK_AGAIN = timedelta(seconds=2)
# A pass is due at a stage's deadline. If it comes this late, no worker was running, so the stage's clock restarts.
_NO_WORKER_AFTER = timedelta(seconds=10)
_WITH_A_SLOT = [(table.kind, stage.name) for table in TABLES for stage in table.stages if stage.takes_slot]


def advance(
    session: Session, tenant: TenantRow, workflow: WorkflowRow, seen: Observation, context: Context
) -> datetime | None:
    """Ends a `Wait` if a pass has seen its end. Returns the time, if any, by which the next pass has to be made."""
    table, now, patience = table_of(workflow), seen.now, context.operation_deadline
    if not isinstance(stage := table.stage(workflow.stage), Wait):
        return None
    if stage.until(seen):
        # A slot is taken before the pods stop, so that no tenant is down while it waits for its turn.
        needs_slot = stage.then and table.stage(stage.then).takes_slot and not stage.takes_slot
        if (stage.behind and stage.behind(session, workflow)) or (
            needs_slot and count_running(session, _WITH_A_SLOT) >= context.settings.max_copies
        ):
            workflow.stage_since = now
            return now + _LOOK_AGAIN
        if stage.also:
            stage.also(session, tenant, context.vault)
        enter_or_end(session, tenant, stage.then, now + patience)
        return None
    allowed = stage.patience(session, workflow, context.settings) if stage.patience else patience
    if now > workflow.stage_since + allowed + _NO_WORKER_AFTER:
        workflow.stage_since = now
    if now < workflow.stage_since + allowed:
        return workflow.stage_since + allowed
    cause = stage.timeout if stage.timeout and seen.ready.reason == table.condition.reason else seen.ready
    _fail(session, tenant, workflow, stage.on_failure, cause, patience)
    return None


def run_job(context: Context, lease: Lease) -> Result:
    """Runs the present stage if it is a `Step`, or tidies up after a workflow that has ended."""
    with lease.transaction() as session:
        workflow = get_workflow(session, lease.claim.subject_id)
        plane = get_control_plane(session, workflow.tenant_id)
    table = table_of(workflow)
    stage = table.stage(workflow.stage)
    job = Job(context, lease, plane.owner, workflow, stage.then)
    if plane.workflow_id != workflow.id:
        return table.afterwards(job)
    try:
        return _run_step(job, stage) if isinstance(stage, Step) else DONE
    except StageChangedError:
        return DONE


def _run_step(job: Job, step: Step) -> Result:
    try:
        require_tries_left(job.lease.claim)
        return Result(again_in=step.run(job))
    except (StageChangedError, work.LeaseLostError):
        raise
    except Exception as error:
        if (cause := cause_to_give_up(error, job.lease.claim)) is None:
            return FAILED
        with job.changing() as (session, tenant):
            _fail(session, tenant, job.workflow, step.on_failure, cause, job.context.operation_deadline)
    return DONE


def _fail(
    session: Session,
    tenant: TenantRow,
    workflow: WorkflowRow,
    way: OnFailure,
    cause: ConditionState,
    patience: timedelta,
) -> None:
    if way.fails_operation:
        note_failure(session, tenant, cause)
    if way.also:
        way.also(session, tenant, workflow)
    enter_or_end(session, tenant, way.go_to, utc_now() + patience if way.waits_for_pods else workflow.stage_since)

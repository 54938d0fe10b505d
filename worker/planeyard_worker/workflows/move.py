"""Moves a tenant to another datastore. Its pods are stopped during the copy, so that no write is lost."""

from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_worker.copying.records import filter_records
from planeyard_worker.runtime.tries import JobError
from planeyard_worker.workflows.job import Job
from planeyard_worker.workflows.table import FAIL, FAIL_AT_ONCE, Step, Table, Wait
from planeyard_worker.workflows.transfer.copy import Transfer
from planeyard_worker.workflows.transfer.stages import (
    CLEAN_UP,
    START_PODS,
    STOP_PODS,
    STOP_PODS_AGAIN,
    TAKE_BACK,
    sweep,
    transferring,
)
from planeyard_worker.workflows.waits import could_restart


def _prepare(job: Job) -> None:
    """Checks the source and the target while the pods still run."""
    transfer = Transfer(job)
    with transfer.present_storage().snapshot() as snapshot:
        revision = snapshot.revision
    transfer.check_target(revision)
    job.complete()


def _copy(job: Job) -> None:
    transfer = Transfer(job, is_copying=True)
    with transfer.present_storage().snapshot() as snapshot:
        copy = transfer.fill_new_storage(filter_records(snapshot.records, ()), snapshot.revision)
    # A pod on a node that is cut off runs on after its object has been removed by force.
    if transfer.present_storage().digest() != copy.digest:
        raise JobError("SourceChanged", "Something wrote to the tenant's storage while its pods were stopped.")
    with job.completing() as (session, tenant):
        transfer.switch(session, tenant, copy)


MOVE = Table(
    WorkflowKind.MOVE,
    transferring("moved to another datastore"),
    resource_state="Migrating",
    stages=(
        Wait(Stage.QUEUED, until=could_restart, then=Stage.PREPARING, on_failure=FAIL_AT_ONCE),
        Step(Stage.PREPARING, run=_prepare, then=Stage.STOPPING, on_failure=FAIL_AT_ONCE, takes_slot=True),
        STOP_PODS,
        Step(Stage.COPYING, run=_copy, then=Stage.STARTING, on_failure=FAIL, stops_pods=True, takes_slot=True),
        START_PODS,
        CLEAN_UP,
        STOP_PODS_AGAIN,
        TAKE_BACK,
    ),
    afterwards=sweep,
)

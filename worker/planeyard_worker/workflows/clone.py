"""Fills a control plane that has no data from a backup: a new tenant's, or that of one which is being recovered.

It has nothing to go back to, so it does not wait for its pods before it cleans up.
"""

from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_worker.workflows.table import FAIL_AT_ONCE, Step, Table
from planeyard_worker.workflows.transfer.from_backup import CHECK_BACKUP, WAIT_FOR_TURN, copy_backup
from planeyard_worker.workflows.transfer.stages import CLEAN_UP, STOP_PODS, sweep, transferring

CLONE = Table(
    WorkflowKind.CLONE,
    transferring("restored from a backup"),
    resource_state="Migrating",
    stages=(
        WAIT_FOR_TURN,
        CHECK_BACKUP,
        STOP_PODS,
        Step(
            Stage.COPYING,
            run=copy_backup,
            then=Stage.CLEANING,
            on_failure=FAIL_AT_ONCE,
            stops_pods=True,
            takes_slot=True,
        ),
        CLEAN_UP,
    ),
    afterwards=sweep,
)

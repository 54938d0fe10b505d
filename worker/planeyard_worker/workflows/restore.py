"""Replaces a tenant's objects with a backup's. The old ones are backed up before they are erased."""

from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_worker.workflows.table import FAIL, Step, Table
from planeyard_worker.workflows.transfer.from_backup import CHECK_BACKUP, WAIT_FOR_TURN, copy_backup
from planeyard_worker.workflows.transfer.stages import (
    CLEAN_UP,
    START_PODS,
    STOP_PODS,
    STOP_PODS_AGAIN,
    TAKE_BACK,
    sweep,
    transferring,
)

RESTORE = Table(
    WorkflowKind.RESTORE,
    transferring("restored from a backup"),
    resource_state="Migrating",
    stages=(
        WAIT_FOR_TURN,
        CHECK_BACKUP,
        STOP_PODS,
        Step(Stage.COPYING, run=copy_backup, then=Stage.STARTING, on_failure=FAIL, stops_pods=True, takes_slot=True),
        START_PODS,
        CLEAN_UP,
        STOP_PODS_AGAIN,
        TAKE_BACK,
    ),
    afterwards=sweep,
)

"""Lists the table of each kind of workflow."""

from planeyard_core.workflows.tables import WorkflowRow
from planeyard_worker.workflows.clone import CLONE
from planeyard_worker.workflows.move import MOVE
from planeyard_worker.workflows.relocate import RELOCATE
from planeyard_worker.workflows.restore import RESTORE
from planeyard_worker.workflows.rotate import ROTATE_CA, ROTATE_SERVICE_ACCOUNT_KEY
from planeyard_worker.workflows.table import Table

TABLES = (MOVE, RESTORE, CLONE, RELOCATE, ROTATE_CA, ROTATE_SERVICE_ACCOUNT_KEY)


def table_of(workflow: WorkflowRow) -> Table:
    return next(table for table in TABLES if table.kind == workflow.kind)

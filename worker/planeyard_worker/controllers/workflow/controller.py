"""Gives a workflow's job to the engine."""

from uuid import UUID

from planeyard_core.platform.database import Session
from planeyard_core.platform.tables import WorkKind
from planeyard_core.workflows.repository import lock_workflow
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import Result
from planeyard_worker.workflows.engine import run_job


class WorkflowController(Controller):
    kind = WorkKind.WORKFLOW

    def lock(self, session: Session, subject_id: UUID) -> None:
        lock_workflow(session, subject_id)

    def reconcile(self, lease: Lease) -> Result:
        return run_job(self.context, lease)

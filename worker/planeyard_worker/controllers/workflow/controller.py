"""Gives a workflow's job to the engine."""

from planeyard_core.platform import work
from planeyard_core.platform.database import Session
from planeyard_core.platform.tables import WorkKind
from planeyard_core.workflows.repository import lock_workflow
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import Result
from planeyard_worker.workflows.engine import run_job


class WorkflowController(Controller):
    kind = WorkKind.WORKFLOW

    def hold(self, session: Session, claim: work.Claim) -> None:
        lock_workflow(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        return run_job(self.context, lease)


class RelocationController(WorkflowController):
    kind = WorkKind.RELOCATION

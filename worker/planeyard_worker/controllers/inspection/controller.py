"""Answers an inspection once, and removes it afterwards. A caller who has given up gets no work done for it."""

from planeyard_core.control_planes.keys import open_keys
from planeyard_core.control_planes.pass_rows import PassRows, pass_rows
from planeyard_core.errors import InvalidError, PlaneyardError
from planeyard_core.inspections.repository import WAIT, find_inspection, remove_inspection, store_answer
from planeyard_core.inspections.schemas import Answer, Question
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_core.workflows.schemas import WorkflowKind
from planeyard_worker.controllers.inspection.logs import read_log
from planeyard_worker.controllers.inspection.nodes import list_nodes
from planeyard_worker.controllers.inspection.redaction import Redaction
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import Result

_ONE_SIDE = "The tenant is being relocated. The pods on its other cluster may serve too, and are not in this log."


class InspectionController(Controller):
    kind = WorkKind.INSPECTION

    def hold(self, session: Session, claim: work.Claim) -> None:
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with lease.transaction() as session:
            row = find_inspection(session, lease.claim.subject_id)
            if row is None or row.sealed_answer or utc_now() > row.created_at + WAIT:
                remove_inspection(session, lease.claim.subject_id)
                work.forget(session, [lease.claim.subject_id])
                rows = None
            else:
                rows = pass_rows(session, row.tenant_id)
        if row is None or rows is None:
            raise work.WorkEndedError
        answer = self._answer(lease, Question(**row.question), rows)
        with lease.transaction() as session:
            store_answer(session, self.context.vault, row.id, answer)
        return Result(again_in=WAIT)

    def _answer(self, lease: Lease, question: Question, rows: PassRows) -> Answer:
        if rows.keys is None:
            return Answer(failure="The tenant has no keys yet.")
        plane, keys = rows.plane, open_keys(rows.keys, self.context.vault)
        try:
            if question.nodes:
                return Answer(nodes=list_nodes(lease, plane, keys, question.nodes))
            assert question.log
            cluster = self.context.clusters.guarded_client(plane.cluster, lease.renew)
            store = self.context.datastores.open(plane.datastore, lease.renew)
            redaction = Redaction(plane, store.access if store else None, keys.identity, for_member=question.for_member)
            log = read_log(cluster, plane, question.log, redaction)
            is_relocating = rows.workflow and rows.workflow.kind == WorkflowKind.RELOCATE
            return Answer(log=log.model_copy(update={"warnings": [*log.warnings, _ONE_SIDE]}) if is_relocating else log)
        except InvalidError as error:
            return Answer(invalid=error.errors[0])
        except (KubeError, PlaneyardError) as error:
            subject = "The tenant's API server" if question.nodes else "The tenant's management cluster"
            cause = "" if question.for_member else f" Cause: {error}"
            return Answer(failure=f"{subject} has not answered. Check the tenant's conditions, and try again.{cause}")

"""Runs one piece of due work: takes its lease, calls its controller, and schedules what the result asks for."""

import time
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

import structlog

from planeyard_core.errors import PlaneyardError
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.request_ids import serving
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.metrics import WORK_SECONDS
from planeyard_worker.runtime.queue import JOB_QUEUES

log = structlog.get_logger(__name__)


_SLOW_PASS = timedelta(seconds=2)


class Runner:
    def __init__(self, context: Context, controllers: Iterable[type[Controller]]) -> None:
        self._database = context.database
        self._controllers = {controller.kind: controller(context) for controller in controllers}

    def reconcile(self, subject_id: UUID) -> None:
        """Does nothing if the work is not due, or if another worker has it."""
        with structlog.contextvars.bound_contextvars(subject=str(subject_id)):
            try:
                self._run(subject_id)
            except work.WorkEndedError:
                pass
            except work.LeaseLostError:
                log.warning("pass abandoned: it has lost its lease")
            except PlaneyardError as error:
                log.warning("pass abandoned; it is due again when its lease runs out", cause=error.message)

    def _run(self, subject_id: UUID) -> None:
        claimed_at, began = time.monotonic(), utc_now()
        with self._database.autocommit() as session:
            claim = work.claim(session, subject_id)
        if claim is None:
            return
        controller = self._controllers[claim.kind]
        with serving(claim.request_id), WORK_SECONDS.labels("patrol" if claim.is_patrol else claim.kind.value).time():
            result = controller.reconcile(Lease(self._database, claim, claimed_at, controller.hold))
            with self._database.autocommit() as session:
                work.release(
                    session,
                    claim,
                    again_in=controller.back_off.delay(result, claim.attempts),
                    patrol_in=result.patrol_in,
                    failed=result.failed,
                    # A job has slots of its own, so it holds up nobody by being slow.
                    slow=claim.kind not in JOB_QUEUES and utc_now() - began > _SLOW_PASS,
                )

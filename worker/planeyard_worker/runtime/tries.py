"""Decides when a backup or a workflow has been tried often enough."""

import structlog

from planeyard_core.errors import PlaneyardError
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform.work import Claim
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.runtime.causes import INTERNAL_ERROR

log = structlog.get_logger(__name__)

TRIES = 4


class JobError(Exception):
    def __init__(self, reason: str, message: str, *, final: bool = True) -> None:
        super().__init__(message)
        self.reason = reason
        # Unless it is final, another try may help.
        self.final = final


def require_tries_left(claim: Claim) -> None:
    """Gives up on a job whose workers keep dying. Such a try is counted, but can never report its own failure."""
    if claim.attempts >= 2 * TRIES:
        raise JobError("WorkersLost", "Each worker that took this up has died or stalled. Read their logs.")


def cause_to_give_up(error: Exception, claim: Claim) -> ConditionState | None:
    """Logs the error. Returns why the job has failed for good, or None if it is to be tried again."""
    if isinstance(error, JobError | DataStoreError | PlaneyardError):
        log.warning("a job failed", reason=error.reason, cause=str(error))
        cause = ConditionState(False, error.reason, str(error))
    else:
        log.error("a job failed", exc_info=error)
        cause = INTERNAL_ERROR
    return cause if claim.attempts + 1 >= TRIES or (isinstance(error, JobError) and error.final) else None

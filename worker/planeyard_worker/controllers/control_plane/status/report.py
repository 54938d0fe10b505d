"""Ends a pass: writes its conditions to the resource and to the rows, and works out when the next is due."""

import random
from datetime import datetime, timedelta

import structlog

from planeyard_core.models.conditions import READY
from planeyard_core.platform.database import utc_now
from planeyard_worker.controllers.control_plane.patrol import next_patrol
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.controllers.control_plane.status.conditions import conditions_of
from planeyard_worker.controllers.control_plane.status.pause import report_pause_to_resource, report_pause_to_rows
from planeyard_worker.controllers.control_plane.status.resource import report_to_resource
from planeyard_worker.controllers.control_plane.status.rows import report_to_rows
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.events import record_event
from planeyard_worker.kube.pods import ready_replicas
from planeyard_worker.runtime.metrics import PASSES
from planeyard_worker.runtime.result import DONE, FAILED, Result

log = structlog.get_logger(__name__)

_SOON = Result(again_in=timedelta(seconds=1))


def report(current: Pass, result: Result) -> Result:
    """Writes the status, and returns the phases' `result` with the times of the next pass and patrol added."""
    observed, plane = current.observed, current.plane
    states = conditions_of(plane, current.workflow, current.operation, observed, current.now)
    ready = states[READY]
    assert ready
    seconds = round((utc_now() - current.now).total_seconds(), 3)
    log.debug("pass made", reason=ready.reason, seconds=seconds)
    try:
        if observed.is_paused:
            report_pause_to_resource(current)
        elif (
            observed.has_just_started or (observed.stays_empty and current.has_changed_template)
        ) and not result.failed:
            # The next pass would overwrite this status within moments. It is due even if no watch calls for it.
            result |= _SOON
        else:
            report_to_resource(current, ready, states, has_failed=result.failed)
    except KubeError as error:
        log.info("the resource's status was not written", cause=str(error))
        result |= FAILED
    with current.lease.transaction() as session:
        if observed.is_paused:
            due_at = report_pause_to_rows(session, current)
        else:
            due_at = report_to_rows(session, current, ready, states)
    # These come after the commit, so that no caller waits for them.
    for event in observed.events:
        if observed.resource:
            record_event(
                current.management.client.with_lease(current.lease.renew), observed.resource["metadata"], event
            )
    PASSES.labels("failed" if result.failed else "ready" if ready.holds else "waiting").inc()
    return result | _next_pass(current, due_at) | (DONE if result.failed else next_patrol(current))


def _next_pass(current: Pass, due_at: datetime | None) -> Result:
    observed = current.observed
    # The check that has found a datastore down also wakes its control planes when it is back.
    is_store_down = observed.storage_error and observed.storage_error.reason == current.plane.datastore.fault_reason
    result = Result(again_in=due_at - utc_now() if due_at else None, will_be_woken=bool(is_store_down))
    if observed.removal.is_gone:
        return result
    # Watches report all else. A resync is needed for the datastore login, which only running pods use.
    is_dormant = observed.deployment and not ready_replicas(observed.deployment)
    seconds = current.settings.resync_seconds * (4 if is_dormant else 1) * random.uniform(0.9, 1)
    return result | Result(again_in=timedelta(seconds=seconds))

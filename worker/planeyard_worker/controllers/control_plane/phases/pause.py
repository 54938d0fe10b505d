"""Honours Kamaji's annotation that asks to leave a tenant's objects alone. Credentials are still served."""

from planeyard_core.control_planes.effective import is_applied_with_kubectl, is_stopped_by_provider
from planeyard_core.spec.resource import is_paused
from planeyard_core.workflows.schemas import Stage
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.controllers.control_plane.status.pause import PAUSE
from planeyard_worker.kube import kinds
from planeyard_worker.runtime.result import DONE, Result


def check_pause(current: Pass) -> Result:
    plane = current.plane
    has_resource = not plane.deleted_at and (is_applied_with_kubectl(plane) or plane.resource_replicas is not None)
    if has_resource and not _is_overruled(current):
        live = current.first_seen_resource
        if live and is_paused(live) and current.management.crds.is_installed(kinds.TENANT_CONTROL_PLANE):
            current.observed.is_paused, current.observed.resource = True, live
            raise NotReadyError(PAUSE.reason, PAUSE.message)
    current.observed.is_paused = False
    return DONE


def _is_overruled(current: Pass) -> bool:
    """A pause cannot lift the provider's stop, hold up a forced deletion, or leave a workflow half done."""
    is_going_back = current.is_operation_under_way and current.operation and current.operation.error_reason
    is_half_done = is_going_back or (current.workflow and current.workflow.stage != Stage.QUEUED)
    return bool(is_stopped_by_provider(current.plane) or current.plane.force_deletion or is_half_done)

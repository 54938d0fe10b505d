"""Reads from a control plane's pod whether it is ready, and what keeps it from running."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path
from planeyard_core.spec import reserved

_IMAGE_FAULTS = {
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "ImageInspectError",
}
_START_FAULTS = {"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}


class PodState(NamedTuple):
    """Holds all that a condition depends on, so a pod that changes in nothing else needs no pass."""

    ready: bool = False
    leaving: bool = False
    ended: bool = False
    fault: ConditionState | None = None

    @property
    def is_finished(self) -> bool:
        """Says whether the pod can be ignored.

        An evicted pod may stay listed for good. A deleted one still has its volumes, and is waited for.
        """
        return self.ended and not self.leaving


def pod_state(pod: Document) -> PodState:
    return PodState(
        ready=bool(_readiness(pod)),
        leaving="deletionTimestamp" in pod["metadata"],
        ended=pod.get("status", {}).get("phase") in ("Succeeded", "Failed"),
        fault=next(_pod_faults(pod), None),
    )


def ready_since(pod: Document) -> datetime | None:
    since = _readiness(pod).get("lastTransitionTime")
    return datetime.fromisoformat(since) if since else None


def _readiness(pod: Document) -> Document:
    """Returns its Ready condition, if that is true."""
    conditions = pod.get("status", {}).get("conditions", [])
    return next((c for c in conditions if c["type"] == "Ready" and c["status"] == "True"), {})


def _pod_faults(pod: Document) -> Iterator[ConditionState]:
    status = pod.get("status", {})
    for condition in status.get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            cause = clip(condition.get("message", ""), 500)
            yield ConditionState(False, "Unschedulable", f"No node of the management cluster can take the pod: {cause}")
    for container in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])):
        if not container["ready"] and (fault := _container_fault(container)):
            yield fault


def _container_fault(container: Document) -> ConditionState | None:
    name, state = container["name"], container.get("state", {})
    waiting = state.get("waiting", {})
    if waiting.get("reason") in _IMAGE_FAULTS:
        ours = "spec.kubernetes.version and spec.controlPlane.deployment.registrySettings"
        source = (
            ours
            if name in (program.container for program in reserved.PROGRAMS)
            else "the container's image in the spec"
        )
        message = f"The image {container['image']} of {name} cannot be pulled. Check {source}."
        return ConditionState(False, "ImagePullFailed", message)
    # A crash loop passes through every state; its last exit is there in all of them.
    ended = state.get("terminated") or container.get("lastState", {}).get("terminated")
    if waiting.get("reason") in _START_FAULTS:
        cause = waiting.get("message", waiting["reason"])
    elif ended and ("running" not in state or container["restartCount"] > 1):
        last_line = ended.get("message", "").strip().rpartition("\n")[2]
        cause = f"it exited with code {ended['exitCode']} ({ended.get('reason', 'Error')}). {last_line}"
    else:
        return None
    return ConditionState(
        False, "ContainerFailing", f"{name} ({container['image']}) does not run: {clip(cause.strip(), 500)}"
    )


def is_observed(deployment: Document) -> bool:
    """Says whether a Deployment's status is about its present spec."""
    return bool(deployment.get("status", {}).get("observedGeneration") == deployment["metadata"]["generation"])


def ready_replicas(deployment: Document | None) -> int:
    return int(at_path(deployment, "status.readyReplicas") or 0)

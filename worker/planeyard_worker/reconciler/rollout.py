"""Reads a Deployment and its pods, and says whether the rollout is complete or what holds it up."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import ConditionState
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
    """All that a verdict takes from a pod."""

    ready: bool = False
    leaving: bool = False
    ended: bool = False
    fault: ConditionState | None = None

    @property
    def is_past(self) -> bool:
        """An evicted pod may stay listed for good. A deleted one still has its volumes, and is waited for."""
        return self.ended and not self.leaving


def pod_state(pod: Document) -> PodState:
    return PodState(
        ready=bool(_readiness(pod)),
        leaving="deletionTimestamp" in pod["metadata"],
        ended=pod.get("status", {}).get("phase") in ("Succeeded", "Failed"),
        fault=next(_pod_faults(pod), None),
    )


def rollout_verdict(
    deployment: Document, pods: Sequence[Document], has_drained: Callable[[Document], bool]
) -> ConditionState:
    wanted, status = deployment["spec"]["replicas"], deployment.get("status", {})
    states = [(pod, pod_state(pod)) for pod in pods]
    present = [state for _, state in states if not state.is_past]
    staying = [state for state in present if not state.leaving]
    counts = [status.get(name, 0) for name in ("replicas", "updatedReplicas", "readyReplicas")]
    ready = sum(state.ready for state in staying)
    observed = status.get("observedGeneration") == deployment["metadata"]["generation"]

    if observed and all(count == wanted for count in (*counts, ready)):
        # One that has exited or drained serves nothing. Only a tenant that is to have no pods waits until it is gone.
        done = sum(state.leaving and (state.ended or has_drained(pod)) for pod, state in states) if wanted else 0
        if len(present) - done > wanted:
            return ConditionState(False, "OldPodsStopping", "Waiting for the old pods to stop.")
        return ConditionState(True, "RolledOut", "Every pod is up to date and ready.")
    if not wanted:
        return ConditionState(False, "OldPodsStopping", "Waiting for the old pods to stop.")
    faults = [state.fault for state in staying if state.fault] + list(_deployment_faults(status))
    # A pod that must be alone cannot be scheduled until the one before it has gone.
    if faults and faults[0].reason == "Unschedulable" and len(staying) < len(present):
        return ConditionState(False, "OldPodsStopping", "Waiting for the old pods to stop.")
    if faults and observed:
        return faults[0]
    return ConditionState(False, "PodsStarting", f"Waiting for {wanted} up-to-date control-plane pod(s) to be ready.")


def ready_since(pod: Document) -> datetime | None:
    since = _readiness(pod).get("lastTransitionTime")
    return datetime.fromisoformat(since) if since else None


def _readiness(pod: Document) -> Document:
    """Its Ready condition, if that is true."""
    conditions = pod.get("status", {}).get("conditions", [])
    return next((c for c in conditions if c["type"] == "Ready" and c["status"] == "True"), {})


def _deployment_faults(status: Document) -> Iterator[ConditionState]:
    for condition in status.get("conditions", []):
        if condition["type"] == "ReplicaFailure" and condition["status"] == "True":
            cause = clip(condition.get("message", ""), 500)
            yield ConditionState(False, "PodsRejected", f"The management cluster rejects the pods: {cause}")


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
            if name in (component.container for component in reserved.PROGRAMS)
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

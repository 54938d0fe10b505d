"""Reads a Deployment and its pods, and says whether the rollout is complete or what holds it up."""

from collections.abc import Callable, Iterator, Sequence

from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import ConditionState
from planeyard_worker.kube.pods import is_observed, pod_state

_OLD_PODS_STOPPING = ConditionState(False, "OldPodsStopping", "Waiting for the old pods to stop.")


def rollout_state(
    deployment: Document,
    pods: Sequence[Document],
    has_drained: Callable[[Document], bool],
    *,
    was_settled: bool = False,
) -> ConditionState:
    """Returns whether the rollout is complete, or why not.

    With `was_settled`, no change is awaited, so a status that lags behind the Deployment's generation is trusted.
    """
    wanted, status = deployment["spec"]["replicas"], deployment.get("status", {})
    states = [(pod, pod_state(pod)) for pod in pods]
    present = [state for _, state in states if not state.is_finished]
    staying = [state for state in present if not state.leaving]
    counts = [status.get(name, 0) for name in ("replicas", "updatedReplicas", "readyReplicas")]
    ready = sum(state.ready for state in staying)
    observed = is_observed(deployment)

    if (observed or was_settled) and all(count == wanted for count in (*counts, ready)):
        # A pod that has exited or drained serves nothing. It is waited for only when scaling to zero.
        done = sum(state.leaving and (state.ended or has_drained(pod)) for pod, state in states) if wanted else 0
        if len(present) - done > wanted:
            return _OLD_PODS_STOPPING
        return ConditionState(True, "RolledOut", "Every pod is up to date and ready.")
    if not wanted:
        return _OLD_PODS_STOPPING
    faults = [state.fault for state in staying if state.fault] + list(_deployment_faults(status))
    # A pod that must be alone cannot be scheduled until the one before it has gone.
    if faults and faults[0].reason == "Unschedulable" and len(staying) < len(present):
        return _OLD_PODS_STOPPING
    if faults and observed:
        return faults[0]
    return ConditionState(False, "PodsStarting", f"Waiting for {wanted} up-to-date control-plane pod(s) to be ready.")


def _deployment_faults(status: Document) -> Iterator[ConditionState]:
    for condition in status.get("conditions", []):
        if condition["type"] == "ReplicaFailure" and condition["status"] == "True":
            cause = clip(condition.get("message", ""), 500)
            yield ConditionState(False, "PodsRejected", f"The management cluster rejects the pods: {cause}")

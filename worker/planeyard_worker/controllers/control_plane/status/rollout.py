"""Reads a Deployment and its pods, and says whether the rollout is complete or what holds it up."""

from collections.abc import Callable, Iterator, Sequence

from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_worker.kube.pods import is_observed, pod_state

_OLD_PODS_STOPPING = ConditionState(False, "OldPodsStopping", "Waiting for the old pods to stop.")
_HASH_LABEL = "pod-template-hash"
# A new namespace refuses pods for a moment, until Kubernetes has made this account in it.
_ACCOUNT_AWAITED = 'serviceaccount "default" not found'


def rollout_state(
    deployment: Document,
    pods: Sequence[Document],
    has_drained: Callable[[Document], bool],
    *,
    was_settled: bool = False,
    replica_sets: Callable[[], Sequence[Document] | None] = lambda: None,
) -> ConditionState:
    """Returns whether the rollout is complete, or why not.

    With `was_settled`, no change is awaited, so a status that lags behind the Deployment's generation is trusted.
    `replica_sets` is called only if there is a fault. If it gives None, every pod is taken to be of the present spec.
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
    faults = list(_faults(pods, [deployment]))
    if faults and observed and (known := replica_sets()) is not None:
        faults = list(_faults_of_present_spec(deployment, pods, known))
    # A pod that must be alone cannot be scheduled until the one before it has gone.
    if faults and faults[0].reason == "Unschedulable" and len(staying) < len(present):
        return _OLD_PODS_STOPPING
    if faults and observed:
        return faults[0]
    return ConditionState(False, "PodsStarting", f"Waiting for {wanted} up-to-date control-plane pod(s) to be ready.")


def _faults_of_present_spec(
    deployment: Document, pods: Sequence[Document], replica_sets: Sequence[Document]
) -> Iterator[ConditionState]:
    """A broken pod stays until its successor is ready, and a Deployment repeats the failures of its old ReplicaSets.

    The templates are compared, as Kubernetes does it, since a webhook may have changed anything in a pod.
    """
    wanted, unhashed = deployment["spec"]["template"], nested(f"metadata.labels.{_HASH_LABEL}", None)
    present = [one for one in replica_sets if merge(one["spec"]["template"], unhashed) == wanted]
    hashes = {one["metadata"]["labels"].get(_HASH_LABEL) for one in present}
    return _faults([pod for pod in pods if pod["metadata"]["labels"].get(_HASH_LABEL) in hashes], present)


def _faults(pods: Sequence[Document], owners: Sequence[Document]) -> Iterator[ConditionState]:
    yield from (state.fault for state in map(pod_state, pods) if state.fault and not (state.leaving or state.ended))
    for condition in (one for owner in owners for one in at_path(owner, "status.conditions") or ()):
        cause = clip(condition.get("message", ""), 500)
        if condition["type"] == "ReplicaFailure" and condition["status"] == "True" and _ACCOUNT_AWAITED not in cause:
            yield ConditionState(False, "PodsRejected", f"The management cluster rejects the pods: {cause}")

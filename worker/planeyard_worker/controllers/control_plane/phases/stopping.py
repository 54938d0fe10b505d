"""Stops the pods for a workflow or for the provider. Unlike a block inside the tenant, its admin cannot undo that."""

from planeyard_core.control_planes.effective import is_stopped_by_provider
from planeyard_core.control_planes.schemas import Inheritance
from planeyard_worker.controllers.control_plane.objects import cut_drain_short, owned_objects
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.kamaji import is_its_own
from planeyard_worker.kube.pods import is_observed, pod_state
from planeyard_worker.runtime.result import DONE, Result
from planeyard_worker.workflows.registry import table_of


def keep_pods_off(current: Pass) -> Result:
    """Ends the pass if the control plane must not run on the storage that it has."""
    plane, workflow = current.plane, current.workflow
    is_empty = plane.inheritance == Inheritance.AWAITED
    if workflow and (is_empty or table_of(workflow).stage(workflow.stage).stops_pods):
        if plane.replicas or plane.ready_replicas:
            current.note(replicas=0, ready_replicas=0)
        current.observed.pods_stopped = _stop_pods(current)
        # No watch reports on the pods that Kamaji has made.
        is_watched = current.observed.pods_stopped or not plane.kamaji_pods
        raise NotReadyError(*table_of(workflow).condition[1:], watched=is_watched)
    if is_empty and plane.is_rehearsal:
        raise NotReadyError("Queued", "It waits for the copy of the tenant's objects.")
    if is_empty:
        raise NotReadyError("CloneFailed", "The backup could not be copied; the operation says why. Delete the tenant.")
    if is_stopped_by_provider(plane):
        _stop_pods(current)
    return DONE


def _stop_pods(current: Pass) -> bool:
    """Scales to zero, and returns whether all pods are gone. It renders nothing, so no other fault can block it."""
    plane, cluster = current.plane, current.cluster
    deployment = cluster.get(kinds.DEPLOYMENT.path(plane.namespace, plane.resource_name))
    if deployment and is_its_own(plane, deployment):
        if deployment["spec"]["replicas"]:
            cut_drain_short(current)
            # Its status may have changed since it was read, and with that its version.
            cluster.patch(cluster.get(kinds.path_of(deployment)) or deployment, {"spec": {"replicas": 0}})
            return False
        if not is_observed(deployment) or deployment["status"].get("replicas"):
            return False
    return all(pod_state(pod).is_finished for pod in owned_objects(current, kinds.POD).values())

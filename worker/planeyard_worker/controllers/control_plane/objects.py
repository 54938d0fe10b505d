"""Helps the phases with objects that come and go. Only one that bears the control plane's id is ever removed."""

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import NotOursError
from planeyard_worker.kube.kamaji import objects_of
from planeyard_worker.render.blueprint import tenant_of
from planeyard_worker.render.draining import USUAL_GRACE_SECONDS

_SHORT_GRACE_SECONDS = 3


def write_or_remove(current: Pass, kind: kinds.Kind, manifest: Document | None, name: str = "") -> Document | None:
    """Applies the manifest, or removes our object if the manifest is None. `name` defaults to the resource's."""
    plane, cluster = current.plane, current.cluster
    live = cluster.get(kind.path(plane.namespace, name or plane.resource_name))
    if manifest:
        return cluster.apply_over(manifest, live)
    if live and tenant_of(live) == str(plane.id):
        cluster.delete(live)
    return None


def owned_objects(current: Pass, kind: kinds.Kind) -> dict[str, Document]:
    return objects_of(current.cluster, current.plane, kind)


def cut_drain_short(current: Pass) -> None:
    """Ends the pods soon, before all are stopped. With no pod to take over, a long drain would only lengthen the wait.

    A kubelet does not shorten the time of a pod that is ending already, so this has to come before their ReplicaSet.
    """
    for pod in owned_objects(current, kinds.POD).values():
        if pod["spec"]["terminationGracePeriodSeconds"] > USUAL_GRACE_SECONDS:
            current.cluster.delete(pod, _SHORT_GRACE_SECONDS)


def name_taken(error: NotOursError) -> ConditionState:
    return ConditionState(False, "NameTaken", f"Someone else owns {error}. Remove it, or give the tenant another name.")

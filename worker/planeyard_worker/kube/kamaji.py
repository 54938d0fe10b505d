"""Recognises what Kamaji has left on a tenant's objects."""

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.render.blueprint import NAME_LABEL, PROJECT, tenant_of, tenant_selector
from planeyard_worker.render.generated import GENERATOR_LABEL
from planeyard_worker.render.secrets import Part

RESOURCE_FINALIZER = "finalizer.kamaji.clastix.io"
SECRET_FINALIZER = f"{RESOURCE_FINALIZER}/datastore-secret"


def remove_kamaji_finalizers(cluster: Applier, resource: Document) -> None:
    """Frees the resource and its datastore Secret. The resource goes last, so that it shows when both are done."""
    if not _kamajis_finalizers(resource):
        return
    metadata = resource["metadata"]
    secret = cluster.get(kinds.SECRET.path(metadata["namespace"], f"{metadata['name']}-{Part.DATASTORE_CONFIG}"))
    for live in (secret, resource):
        if live and (theirs := _kamajis_finalizers(live)):
            others = [name for name in live["metadata"]["finalizers"] if name not in theirs]
            cluster.patch(live, {"metadata": {"finalizers": others}})


def _kamajis_finalizers(live: Document) -> list[str]:
    return [name for name in live["metadata"].get("finalizers", ()) if name.startswith(RESOURCE_FINALIZER)]


def was_made_by_kamaji(live: Document, resource_uid: str | None) -> bool:
    """Says whether Kamaji has made the object for that resource, and Planeyard has not written it yet."""
    metadata = live["metadata"]
    labels = metadata.get("labels", {})
    if tenant_of(live) or not (PROJECT.items() <= labels.items() or GENERATOR_LABEL in labels):
        return False
    return any(owner["uid"] == resource_uid for owner in metadata.get("ownerReferences", ()))


def is_its_own(plane: ControlPlaneRow, live: Document) -> bool:
    is_its_resource = live["metadata"]["uid"] == plane.resource_uid
    return is_its_resource or tenant_of(live) == str(plane.id) or was_made_by_kamaji(live, plane.resource_uid)


def objects_of(cluster: Applier, plane: ControlPlaneRow, kind: kinds.Kind) -> dict[str, Document]:
    """Lists a control plane's objects by name. Those that Kamaji has made bear its name, and not its id."""
    selector = f"{NAME_LABEL}={plane.resource_name}" if plane.kamaji_pods else tenant_selector(plane.id)
    found = cluster.items(kind, plane.namespace, selector)
    return {
        name: live
        for name, live in found.items()
        if is_its_own(plane, live) or (kind == kinds.POD and not tenant_of(live))
    }

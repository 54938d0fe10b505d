"""Writes and prunes single objects of a plan's manifests, without taking anything of the owner's."""

from collections.abc import Collection

from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_worker.controllers.control_plane.inside.manifest_record import Applied, state_of
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.discovery import Discovery
from planeyard_worker.kube.errors import NotOursError, RefusedError
from planeyard_worker.kube.kinds import Kind
from planeyard_worker.render.tenant_objects.planned import MANIFEST_LABEL, PlannedObject

# Removing one of these would take the owner's data along.
_HOLD_DATA = ("Namespace", "PersistentVolume", "PersistentVolumeClaim")


class NoSuchKindError(RefusedError):
    pass


class PlannedObjects:
    def __init__(self, client: KubeClient, our_paths: Collection[str]) -> None:
        self._client, self._inside, self._discovery = client, Applier(client), Discovery(client)
        self._our_paths = our_paths

    def apply(self, wanted: PlannedObject, earlier: Applied | None) -> Applied:
        if (place := self._discovery.locate(wanted.manifest)) is None:
            raise NoSuchKindError(404, f"it has no kind {wanted.manifest['kind']} in {wanted.manifest['apiVersion']}")
        kind, namespace = place
        path = kind.path(namespace, name := wanted.manifest["metadata"]["name"])
        live = self._inside.get(path)
        if earlier and earlier.mode == wanted.mode == "once" and not (live and state_of(live) == earlier.state):
            # Only the tenant's values have changed, and the owner has made the object its own.
            return earlier.model_copy(update={"values": wanted.values})
        if path in self._our_paths or (live and not (earlier or _is_planned(live) or kind == kinds.NAMESPACE)):
            raise NotOursError(path)
        manifest = wanted.manifest | {"metadata": merge(wanted.manifest["metadata"], {"namespace": namespace})}
        return Applied(
            api_version=kind.api_version,
            kind=kind.name,
            plural=kind.plural,
            namespace=namespace,
            name=name,
            mode=wanted.mode,
            digest=wanted.digest,
            values=wanted.values,
            state=state_of(self._write(path, manifest, live)),
        )

    def _write(self, path: str, manifest: Document, live: Document | None) -> Document:
        if live and "deletionTimestamp" in live["metadata"]:
            raise RefusedError(409, "it is being deleted, and is made again once it has gone")
        try:
            return self._inside.apply_at(path, manifest, live)
        except RefusedError as error:
            if not (live and error.is_about_immutable_field) or manifest["kind"] in (*_HOLD_DATA, kinds.CRD.name):
                raise
        self._require_creatable(path, manifest)
        self._inside.delete(live, path=path)
        return self._inside.apply_at(path, manifest, None)

    def _require_creatable(self, path: str, manifest: Document) -> None:
        """The server finds that the name is taken only after it has validated and admitted the object."""
        try:
            self._client.create(path.rpartition("/")[0], manifest, {"dryRun": "All", "fieldValidation": "Strict"})
        except RefusedError as error:
            if error.status != 409:
                raise

    def prune(self, applied: Applied) -> None:
        if (live := self._inside.get(applied.path)) and self._may_remove(applied, live):
            self._inside.delete(live, path=applied.path)

    def _may_remove(self, applied: Applied, live: Document) -> bool:
        is_owners = not _is_planned(live) or (applied.mode == "once" and state_of(live) != applied.state)
        if is_owners or applied.kind in _HOLD_DATA:
            return False
        if applied.kind != kinds.CRD.name:
            return True
        spec = live["spec"]
        served = (f"{spec['group']}/{one['name']}" for one in spec["versions"] if one["served"])
        kind = next((Kind(version, "", spec["names"]["plural"]) for version in served), None)
        return kind is not None and next(self._client.all_metadata(kind, page_size=1), None) is None


def _is_planned(live: Document) -> bool:
    return MANIFEST_LABEL in live["metadata"].get("labels", {})

"""Every write to a cluster goes through here.

A write is skipped if it would change nothing. Otherwise it names the version of the object that was read
before the client last renewed the lease, so a holder that froze in between cannot overwrite its successor's work.
"""

from collections.abc import Callable, Sequence
from typing import Any

from planeyard_core.models.base import Document
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import NotOursError, RefusedError
from planeyard_worker.kube.kinds import CONFIG_MAP, NAMESPACE, SECRET, Kind, path_of
from planeyard_worker.kube.ownership import (
    CREATOR,
    FIELD_MANAGER,
    as_if_applied,
    has_kamajis_fields,
    is_applied,
    stamped,
)

# The server ignores the version when it creates, and no object has this one: "only if absent".
_ABSENT = "1"
# Most of a control plane's objects are of these kinds, and the server fills in next to nothing in them.
_CREATED_PLAINLY = (SECRET.name, CONFIG_MAP.name)
# By default the server parses a body again, to warn of repeated keys. An apply refuses unknown fields either way.
_PARSE_ONCE = {"fieldValidation": "Ignore"}
_CREATING = {"fieldManager": CREATOR, **_PARSE_ONCE}


class Applier:
    def __init__(self, client: KubeClient, may_overwrite: Callable[[Document], bool] | None = None) -> None:
        self._client = client
        self._may_overwrite = may_overwrite
        # While this is set, a write also removes what Kamaji has put into the object and our manifest lacks.
        self.succeeds_kamaji = False
        # A namespace that this applier has made holds only what it has written since, so the rest needs no read.
        # Should that be wrong, the write finds out: it is made only if the object is absent.
        self._new_namespace: str | None = None
        self._written: list[str] = []

    def with_overwrite_check(self, may_overwrite: Callable[[Document], bool]) -> "Applier":
        """Returns an applier that writes over an existing object only if that function allows it."""
        return Applier(self._client, may_overwrite)

    def _is_known_absent(self, path: str) -> bool:
        is_inside = self._new_namespace is not None and f"/namespaces/{self._new_namespace}/" in path
        return is_inside and not any(written.startswith(path) for written in self._written)

    def get(self, path: str) -> Document | None:
        if self._is_known_absent(path):
            return None
        return self._client.get(path)

    def exists(self, path: str) -> bool:
        return self._client.metadata(path) is not None

    def items(self, kind: Kind, namespace: str | None, selector: str) -> dict[str, Document]:
        if self._is_known_absent(kind.path(namespace)):
            return {}
        return {item["metadata"]["name"]: item for item in self._client.items(kind, namespace, selector)}

    def apply(self, manifest: Document) -> Document:
        return self.apply_over(manifest, self.get(path_of(manifest)))

    def apply_over(self, manifest: Document, live: Document | None, tries: int = 3) -> Document:
        """Applies the manifest without reading first. `live` is the object as last read, or None if it was absent."""
        manifest, path = stamped(manifest), path_of(manifest)
        while not (live and self.is_done(manifest, live)):
            if live:
                self._require_ours(live)
            self._written.append(path)
            try:
                written = self._write(path, manifest, live)
            except RefusedError as error:
                tries -= 1
                if error.status != 409 or not tries:
                    raise
            else:
                if live is None and manifest["kind"] == NAMESPACE.name:
                    self._new_namespace = manifest["metadata"]["name"]
                return written
            live = self.get(path)
        return live

    def is_done(self, manifest: Document, live: Document) -> bool:
        """Says whether the manifest, which comes from `stamped`, needs no write."""
        return is_applied(manifest, live) and not (self.succeeds_kamaji and has_kamajis_fields(live))

    def _require_ours(self, live: Document) -> None:
        if self._may_overwrite and not self._may_overwrite(live):
            raise NotOursError(f"the {live['kind']} {live['metadata']['name']}")

    def overwrite(self, live: Document, fields: Document) -> Document:
        """Makes these fields of the spec exactly as given, whoever has written them. An apply has to follow."""
        self._require_ours(live)
        steps = {"/metadata/resourceVersion": live["metadata"]["resourceVersion"]}
        steps |= {f"/spec/{name}": value for name, value in fields.items()}
        patch: Any = [{"op": "add", "path": path, "value": value} for path, value in steps.items()]
        headers = {"Content-Type": "application/json-patch+json"}
        return self._client.call("PATCH", path_of(live), patch, query={"fieldManager": CREATOR}, headers=headers)

    def apply_all(self, wanted: Sequence[tuple[Document, Document | None]]) -> None:
        """Does `apply_over` for each small Secret or ConfigMap and its live object, with fewer round trips."""
        new = [manifest for manifest, live in wanted if live is None]
        self._written += map(path_of, new)
        created = self._client.create_all([stamped(manifest) for manifest in new], _CREATING) if new else []
        # Any other is tried again alone, which settles a conflict or raises the cause.
        others = [(manifest, None) for manifest, is_created in zip(new, created, strict=True) if not is_created]
        for manifest, live in (*others, *(pair for pair in wanted if pair[1])):
            self.apply_over(manifest, live)

    def _write(self, path: str, manifest: Document, live: Document | None) -> Document:
        if live is None and manifest["kind"] in _CREATED_PLAINLY:
            return manifest | {"metadata": self._client.create(path.rpartition("/")[0], manifest, _CREATING)}
        if live and (fields := as_if_applied(live, with_kamajis=self.succeeds_kamaji)):
            live = self.patch(live, {"metadata": {"managedFields": fields}})
        return self.apply_at(path, manifest, live)

    def apply_at(self, path: str, manifest: Document, live: Document | None) -> Document:
        """Applies an object of any kind, whether or not that changes it."""
        version = live["metadata"]["resourceVersion"] if live else _ABSENT
        return self._client.call(
            "PATCH",
            path,
            manifest | {"metadata": manifest["metadata"] | {"resourceVersion": version}},
            query={"fieldManager": FIELD_MANAGER, "force": "true", **_PARSE_ONCE},
            headers={"Content-Type": "application/apply-patch+yaml"},
        )

    def replace(self, live: Document, part: str, value: Document) -> Document:
        """Makes `metadata`, `spec` or `status` exactly `value`, dropping what other writers have added to it."""
        if live.get(part) == value:
            return live
        path = path_of(live) + ("/status" if part == "status" else "")
        return self._client.call("PUT", path, live | {part: value}, query={"fieldManager": FIELD_MANAGER})

    def patch(self, live: Document, patch: Document) -> Document:
        """Sends a merge patch, for a change that must not become part of what we apply."""
        patch = patch | {
            "metadata": patch.get("metadata", {}) | {"resourceVersion": live["metadata"]["resourceVersion"]}
        }
        return self._client.call(
            "PATCH", path_of(live), patch, headers={"Content-Type": "application/merge-patch+json"}
        )

    def delete(self, live: Document, grace_seconds: int | None = None, path: str | None = None) -> None:
        """`path` is needed for a kind that is not one of ours."""
        if "deletionTimestamp" not in live["metadata"]:
            self._client.delete(path or path_of(live), {"uid": live["metadata"]["uid"]}, grace_seconds)

"""Tells from a live object alone whether applying a manifest would change it.

An annotation records which manifest was applied last. Whoever has changed or removed one of its fields since
has also taken that field out of our entry in `managedFields`. Comparing values instead would trip over the
server's defaults and normal forms.

A new Secret or ConfigMap is created with a plain POST, which costs the server a third less than an apply. Its fields
belong to `CREATOR` until it first has to change.
"""

import hashlib
import json
from typing import Any

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge

FIELD_MANAGER, CREATOR = "planeyard", "planeyard-create"
_APPLIED, _CREATED = (FIELD_MANAGER, "Apply", None), (CREATOR, "Update", None)
STAMP = "planeyard.io/applied"


def stamped(manifest: Document) -> Document:
    digest = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()[:32]
    metadata = manifest["metadata"]
    return manifest | {"metadata": metadata | {"annotations": metadata.get("annotations", {}) | {STAMP: digest}}}


def is_applied(manifest: Document, live: Document) -> bool:
    """Says whether applying would change nothing. `manifest` comes from `stamped`."""
    if live["metadata"].get("annotations", {}).get(STAMP) != manifest["metadata"]["annotations"][STAMP]:
        return False
    tracked = {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind")}
    tracked["metadata"] = {k: v for k, v in manifest["metadata"].items() if k not in ("name", "namespace")}
    return any(
        _owns(entry.get("fieldsV1", {}), tracked, may_be_atomic=_writer(entry) == _APPLIED) for entry in _ours(live)
    )


def applied_state(live: Document) -> object:
    """Returns a value that changes whenever `is_applied` may, but not with the status or with what others add."""
    metadata = live["metadata"]
    return metadata.get("annotations", {}).get(STAMP), "deletionTimestamp" in metadata, _applied_fields(live)


def _applied_fields(live: Document) -> list[Document]:
    return [entry.get("fieldsV1", {}) for entry in _ours(live)]


def _ours(live: Document) -> list[Document]:
    return [entry for entry in _entries(live) if _writer(entry) in (_APPLIED, _CREATED)]


def _entries(live: Document) -> list[Document]:
    entries: list[Document] = live["metadata"].get("managedFields", [])
    return entries


def _writer(entry: Document) -> tuple[object, object, object]:
    return entry.get("manager"), entry.get("operation"), entry.get("subresource")


def as_if_applied(live: Document, *, with_kamajis: bool = False) -> list[Document] | None:
    """Returns `managedFields` with the creator's fields given to the applier, or None if the creator has none.

    An apply removes only the fields that its own manager has applied before.
    """
    given = [entry for entry in _entries(live) if _writer(entry) == _CREATED or (with_kamajis and _is_kamajis(entry))]
    if not given:
        return None
    given += (entry for entry in _entries(live) if _writer(entry) == _APPLIED)
    fields = merge({}, *(entry.get("fieldsV1", {}) for entry in given))
    applied = given[0] | {"manager": FIELD_MANAGER, "operation": "Apply", "fieldsV1": fields}
    return [applied, *(entry for entry in _entries(live) if entry not in given)]


def _is_kamajis(entry: Document) -> bool:
    return entry.get("manager") == "kamaji" and not entry.get("subresource")


def has_kamajis_fields(live: Document) -> bool:
    return any(map(_is_kamajis, _entries(live)))


def was_written_by_us(live: Document) -> bool:
    return any(entry.get("manager") in (FIELD_MANAGER, CREATOR) for entry in _entries(live))


def is_only_ours(live: Document) -> bool:
    return len(_entries(live)) == 1 and was_written_by_us(live)


def was_scaled(live: Document) -> bool:
    """Says whether the count of replicas was last set through the scale subresource."""
    return any(entry.get("subresource") == "scale" for entry in _entries(live))


def _owns(fields: Document, value: Any, *, may_be_atomic: bool = True) -> bool:
    """A field that lists nothing inside it is owned whole, if it can be atomic.

    Whoever creates a map also owns the map itself, so there the same form means that all its keys have been taken.
    """
    if not fields:
        return may_be_atomic or not (value and isinstance(value, dict | list))
    if isinstance(value, dict):
        # An empty list has no entries to own.
        owned = ((fields.get(f"f:{key}"), item) for key, item in value.items() if item != [])
        return all(inner is not None and _owns(inner, item, may_be_atomic=may_be_atomic) for inner, item in owned)
    entries = [(key[0], json.loads(key[2:]), owned) for key, owned in fields.items() if key != "."]
    return all(any(_is_entry(item, *entry) for entry in entries) for item in value)


def _is_entry(item: Any, form: str, key: Any, owned: Document) -> bool:
    if form == "v":
        return bool(item == key)
    # A part of the key that we left out, such as a port's protocol, was defaulted by the server.
    return all(item.get(name, part) == part for name, part in key.items()) and _owns(owned, item)


def we_own(live: Document, *path: str) -> bool:
    """Says whether the manifest that we applied last had the field at that path."""
    return any(_lists(fields, path) for fields in _applied_fields(live))


def others_own(live: Document, *path: str) -> bool:
    """Says whether another writer has set any field under that path."""
    entries = (entry for entry in _entries(live) if entry.get("manager") != FIELD_MANAGER)
    return any(_lists(entry.get("fieldsV1", {}), path) for entry in entries)


def _lists(fields: Document, path: tuple[str, ...]) -> bool:
    return at_path(fields, ".".join(f"f:{key}" for key in path)) is not None

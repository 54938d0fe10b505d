"""Reads the manifests that a plan installs in its tenants, and fills in each tenant's values."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field, StrictStr

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.base import Document, Input, Model, clip
from planeyard_core.models.documents import load_documents
from planeyard_core.models.merge import at_path
from planeyard_core.models.text import Name, is_dns_label

MAX_BYTES, MAX_OBJECTS = 768 * 1024, 500
# A shell has no variable with a dot in its name, so no script in a manifest is mistaken for one of these.
_PLACEHOLDER = re.compile(r"\$\{planeyard\.([^}]*)\}")
_SHAPES = {
    "apiVersion": re.compile(r"([a-z0-9][-a-z0-9.]{0,252}/)?[a-z0-9]{1,63}"),
    "kind": re.compile("[A-Z][-A-Za-z0-9]{0,62}"),
    "metadata.name": re.compile(r"(?!\.\.?$)[^/%\s\x00-\x1f]{1,253}"),
}

Mode = Literal["heal", "once"]


class PlanManifest(Input):
    content: StrictStr = Field(repr=False)
    """Kubernetes objects in YAML or JSON. Text in them can hold values such as `${planeyard.podCidr}`."""
    mode: Mode = "heal"
    """`heal` puts back what is changed or deleted. `once` installs each object, and then leaves it to the owner."""


class PlanManifestView(Model):
    content: str | None = Field(repr=False)
    """Null for a project's key."""
    mode: Mode


Manifests = dict[Name, PlanManifest]


class Values(Model):
    """What `${planeyard.<name>}` stands for. A list has commas between its items."""

    tenant_id: str
    endpoint: str
    endpoint_host: str
    endpoint_port: str
    cluster_domain: str
    pod_cidr: str
    pod_cidrs: str
    service_cidr: str
    service_cidrs: str
    dns_service_ip: str = Field(alias="dnsServiceIP")


_VALUE_NAMES = [str(field.alias) for field in Values.model_fields.values()]


def objects_in(name: str, manifest: PlanManifest) -> list[Any]:
    documents = load_documents(manifest.content.encode(), f"manifests.{name}.content")
    lists = (
        one["items"] if at_path(one, "kind") == "List" and isinstance(one.get("items"), list) else [one]
        for one in documents
    )
    return [item for items in lists for item in items]


def value_names_in(item: Document) -> list[str]:
    return sorted(set(_PLACEHOLDER.findall(json.dumps(item))))


def filled(value: Any, values: Mapping[str, str]) -> Any:
    """The values go into the parsed objects, so none can change their structure."""
    if isinstance(value, dict):
        return {filled(key, values): filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, values) for item in value]
    return _PLACEHOLDER.sub(lambda found: values[found[1]], value) if isinstance(value, str) else value


def identity_of(item: Document) -> str:
    """Names an object in a way that outlasts a change of its API's version."""
    group, metadata = item["apiVersion"].rpartition("/")[0], item["metadata"]
    kind = f"{item['kind']}.{group}".rstrip(".")
    namespace = f"{metadata['namespace']}/" if metadata.get("namespace") else ""
    return f"{kind} {namespace}{metadata['name']}"


def manifest_faults(manifests: Manifests) -> Iterator[FieldError]:
    """Whether a tenant's API server takes an object shows only there, in the condition `ManifestsApplied`."""
    if (size := sum(len(one.content.encode()) for one in manifests.values())) > MAX_BYTES:
        yield FieldError("manifests", f"hold {size} bytes; the limit is {MAX_BYTES}")
        return
    seen: set[str] = set()
    for name, manifest in manifests.items():
        field = f"manifests.{name}.content"
        try:
            objects = objects_in(name, manifest)
        except InvalidError as error:
            yield from error.errors
            continue
        if not objects:
            yield FieldError(field, "holds no object")
        for number, item in enumerate(objects, 1):
            if cause := _object_fault(item, seen):
                yield FieldError(field, f"object {number} {cause}")
    if len(seen) > MAX_OBJECTS:
        yield FieldError("manifests", f"hold {len(seen)} objects; the limit is {MAX_OBJECTS}")


def _object_fault(item: Any, seen: set[str]) -> str | None:
    if not isinstance(item, dict):
        return "is not an object; give the text of the file, and not its name"
    for path, shape in _SHAPES.items():
        if not (isinstance(text := at_path(item, path), str) and shape.fullmatch(text)):
            return f"needs a valid {path}"
    if not isinstance(namespace := at_path(item, "metadata.namespace") or "a", str) or not is_dns_label(namespace):
        return "needs a valid metadata.namespace, or none"
    for path in (
        "metadata.labels",
        "metadata.annotations",
        *(("data", "stringData") if item["kind"] == "Secret" else ()),
    ):
        texts = at_path(item, path) or {}
        if not (isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values())):
            return f"needs text for each key of {path}; in YAML, put it in quotes"
    if unknown := [name for name in value_names_in(item) if name not in _VALUE_NAMES]:
        return f"has ${{planeyard.{clip(unknown[0])}}}, which is none of {', '.join(_VALUE_NAMES)}"
    if (identity := identity_of(item)) in seen:
        return f"is the {identity} once more"
    seen.add(identity)
    return None

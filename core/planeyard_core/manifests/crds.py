"""Generates the CustomResourceDefinitions from the same models that the API validates with."""

from typing import Any

import yaml
from pydantic import BaseModel

from planeyard_core.datastores.schemas import DataStoreResourceStatus
from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.deployment import DeploymentSpec
from planeyard_core.spec.generator import GeneratorSpec, GeneratorStatus
from planeyard_core.spec.old_spellings import UNSET_IF_ZERO
from planeyard_core.spec.resource import (
    DATASTORE_KIND,
    DATASTORE_PLURAL,
    GENERATOR_KIND,
    GENERATOR_PLURAL,
    GROUP,
    KIND,
    PLURAL,
    VERSION,
    TenantControlPlaneStatus,
)

# This mark is in the schema, since a label would survive someone else's schema being applied over ours.
_MARK = "Served by Planeyard."
_SCALE = {
    "specReplicasPath": ".spec.controlPlane.deployment.replicas",
    "statusReplicasPath": ".status.kubernetesResources.deployment.replicas",
    "labelSelectorPath": ".status.kubernetesResources.deployment.selector",
}
_ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
_COLUMNS = {
    "Version": ".spec.kubernetes.version",
    "Installed Version": ".status.kubernetesResources.version.version",
    "Status": ".status.kubernetesResources.version.status",
    "Control-Plane endpoint": ".status.controlPlaneEndpoint",
    "Kubeconfig": ".status.kubeconfig.admin.secretName",
    "Datastore": ".status.storage.dataStoreName",
}


def is_ours(crd: Document) -> bool:
    return any(at_path(version, "schema.openAPIV3Schema.description") == _MARK for version in crd["spec"]["versions"])


def foreign_crd(name: str) -> str:
    return (
        f"The CRD {name} on this cluster is not Planeyard's; most likely Kamaji installed it. Two controllers would "
        "fight over each resource, so nothing is changed. Stop Kamaji, and run `planeyard admin adopt`."
    )


def crd_name(plural: str) -> str:
    return f"{plural}.{GROUP}"


def crds_yaml() -> str:
    return yaml.safe_dump_all(crds(), sort_keys=False, width=110)


def crds() -> list[Document]:
    tenant = _crd(KIND, PLURAL, _spec_schema(), TenantControlPlaneStatus, _COLUMNS)
    tenant["spec"]["names"] |= {"shortNames": ["tcp"], "categories": ["kamaji"]}
    tenant["spec"]["versions"][0]["subresources"]["scale"] = _SCALE
    columns = {"Driver": ".spec.driver", "Ready": ".status.ready"}
    store = _crd(DATASTORE_KIND, DATASTORE_PLURAL, _structural_schema(DataStoreSpec), DataStoreResourceStatus, columns)
    store["spec"]["scope"] = "Cluster"
    generator = _crd(GENERATOR_KIND, GENERATOR_PLURAL, _structural_schema(GeneratorSpec), GeneratorStatus, {})
    generator["spec"]["scope"] = "Cluster"
    generator["spec"]["names"] |= {"shortNames": ["kc"], "categories": ["kamaji"]}
    return [tenant, store, generator]


def _crd(kind: str, plural: str, spec: Document, status: type[BaseModel], paths: dict[str, str]) -> Document:
    types = {"Ready": "boolean", "Age": "date"}
    paths = paths | {"Age": ".metadata.creationTimestamp"}
    columns = [{"name": name, "type": types.get(name, "string"), "jsonPath": path} for name, path in paths.items()]
    schema = {
        "type": "object",
        "description": _MARK,
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": spec,
            "status": _structural_schema(status),
        },
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": columns,
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": crd_name(plural), "labels": {"app.kubernetes.io/managed-by": "planeyard"}},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "listKind": f"{kind}List", "plural": plural, "singular": kind.lower()},
            "versions": [version],
        },
    }


def _spec_schema() -> Document:
    schema = _structural_schema(TenantControlPlaneSpec)
    for path in UNSET_IF_ZERO:
        node = at_path(schema, ".".join(f"properties.{name}" for name in path.split(".")))
        node.update({bound: 0 for bound in ("minimum", "minItems") if bound in node})
    # The scale subresource fails on a resource that has no count.
    node = schema
    for name, default in (("controlPlane", {}), ("deployment", {}), ("replicas", DeploymentSpec().replicas)):
        node = node["properties"][name]
        node["default"] = default
    return schema


def _structural_schema(model: type[BaseModel]) -> Document:
    schema = model.model_json_schema()
    return _inline(schema, schema.get("$defs", {}))


def _inline(node: Document, definitions: Document) -> Document:
    """Makes a schema structural: it may have no references, titles or null types.

    Defaults go too, as we pin our own.
    """
    if "$ref" in node:
        return _inline(definitions[node["$ref"].rpartition("/")[2]] | _without(node, "$ref"), definitions)
    if "anyOf" in node and "x-kubernetes-int-or-string" not in node:
        (choice,) = (option for option in node["anyOf"] if option.get("type") != "null")
        return _inline(choice | _without(node, "anyOf"), definitions)
    plain = _without(node, "$defs", "title", "default", "additionalProperties", "const", "anyOf", "propertyNames")
    plain = _without(plain, "patternProperties", "x-kubernetes-type")
    values = next(iter(node.get("patternProperties", {}).values()), node.get("additionalProperties"))
    if isinstance(values, dict):
        plain["additionalProperties"] = _inline(values, definitions)
    elif values:
        # Kubernetes' own types are checked by the worker, against the same table as in the API.
        plain |= _ANYTHING
    elif "type" not in node and "x-kubernetes-int-or-string" not in node:
        plain |= _ANYTHING | {"nullable": True}
    if "pattern" in node:
        # Empty text stands for a field that is not set.
        plain["pattern"] = node["pattern"].removesuffix("$") + "?$"
    if "enum" in node and "default" in node:
        plain["enum"] = [*node["enum"], ""]
    if "exclusiveMaximum" in node:
        plain["maximum"] = plain.pop("exclusiveMaximum") - 1
    if "const" in node:
        plain["enum"] = [node["const"]]
    for key, value in plain.items():
        if key == "properties":
            plain[key] = {name: _inline(field, definitions) for name, field in value.items()}
        elif key == "items":
            plain[key] = _inline(value, definitions)
        elif isinstance(value, list):
            # A list shared between two places would be written as a YAML alias.
            plain[key] = list(value)
    return plain


def _without(node: Document, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key not in keys}

"""The CustomResourceDefinition, generated from the same models that the API validates with."""

from typing import Any

import yaml
from pydantic import BaseModel

from planeyard_core.models.base import Document
from planeyard_core.models.resource import GROUP, KIND, PLURAL, VERSION, TenantControlPlaneStatus
from planeyard_core.models.spec import TenantControlPlaneSpec

_COLUMNS = {
    "Version": ".spec.kubernetes.version",
    "Installed Version": ".status.kubernetesResources.version.version",
    "Status": ".status.kubernetesResources.version.status",
    "Control-Plane endpoint": ".status.controlPlaneEndpoint",
    "Kubeconfig": ".status.kubeconfig.admin.secretName",
    "Datastore": ".status.storage.dataStoreName",
}


def crds_yaml() -> str:
    columns = [{"name": name, "type": "string", "jsonPath": path} for name, path in _COLUMNS.items()]
    schema = {
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": _structural_schema(TenantControlPlaneSpec),
            "status": _structural_schema(TenantControlPlaneStatus),
        },
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            *columns,
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ],
        "schema": {"openAPIV3Schema": schema},
    }
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{PLURAL}.{GROUP}", "labels": {"app.kubernetes.io/managed-by": "planeyard"}},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": KIND,
                "listKind": f"{KIND}List",
                "plural": PLURAL,
                "singular": KIND.lower(),
                "shortNames": ["tcp"],
                "categories": ["kamaji"],
            },
            "versions": [version],
        },
    }
    return yaml.safe_dump(crd, sort_keys=False, width=110)


def _structural_schema(model: type[BaseModel]) -> Document:
    schema = model.model_json_schema()
    return _inline(schema, schema.get("$defs", {}))


def _inline(node: Document, definitions: Document) -> Document:
    """Kubernetes takes no references, titles or null types. Defaults stay ours, so that they can be pinned."""
    if "$ref" in node:
        return _inline(definitions[node["$ref"].rpartition("/")[2]] | _without(node, "$ref"), definitions)
    if "anyOf" in node:
        (choice,) = (option for option in node["anyOf"] if option.get("type") != "null")
        return _inline(choice | _without(node, "anyOf"), definitions)
    plain = _without(node, "$defs", "title", "default", "additionalProperties", "const")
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

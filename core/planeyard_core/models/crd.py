"""The CustomResourceDefinition, generated from the same models that the API validates with."""

from typing import Any

import yaml
from pydantic import BaseModel

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.models.resource import GROUP, KIND, PLURAL, VERSION, TenantControlPlaneStatus
from planeyard_core.models.spec import OVERRIDES_REFUSED, TenantControlPlaneSpec
from planeyard_core.models.spec.deployment import DeploymentSpec

CRD_NAME = f"{PLURAL}.{GROUP}"

# In the schema, since a label would survive someone else's schema being applied over ours.
_MARK = "A Kubernetes control plane, served by Planeyard."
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


FOREIGN_CRD = (
    f"The CRD {CRD_NAME} on this cluster is not Planeyard's; most likely Kamaji installed it. Two controllers would "
    "fight over each resource, so Planeyard does not take over. Use another cluster, or remove Kamaji first."
)


def is_ours(crd: Document) -> bool:
    return any(at_path(version, "schema.openAPIV3Schema.description") == _MARK for version in crd["spec"]["versions"])


def crds_yaml() -> str:
    return yaml.safe_dump(tenant_crd(), sort_keys=False, width=110)


def tenant_crd() -> Document:
    columns = [{"name": name, "type": "string", "jsonPath": path} for name, path in _COLUMNS.items()]
    schema = {
        "type": "object",
        "description": _MARK,
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": _spec_schema(),
            "status": _structural_schema(TenantControlPlaneStatus),
        },
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}, "scale": _SCALE},
        "additionalPrinterColumns": [
            *columns,
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ],
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": CRD_NAME, "labels": {"app.kubernetes.io/managed-by": "planeyard"}},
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


def _spec_schema() -> Document:
    schema = _structural_schema(TenantControlPlaneSpec)
    # Left out of the schema, it would be dropped without a word by any client that is not strict.
    schema["properties"]["dataStoreOverrides"] = {
        "type": "array",
        "description": "Not supported.",
        "items": {"type": "object", **_ANYTHING},
        "x-kubernetes-validations": [{"rule": "size(self) == 0", "message": OVERRIDES_REFUSED}],
    }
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
    """Kubernetes takes no references, titles or null types. Defaults stay ours, so that they can be pinned."""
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

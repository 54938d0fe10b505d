"""Reads the fields of the Kubernetes types that a spec embeds from a real API server's OpenAPI document.

Usage, with the sandbox up: python scripts/kubernetes_types.py
"""

import json
from pathlib import Path

from planeyard_core.models.base import Document
from planeyard_core.spec.upstream import embedded
from planeyard_sandbox.layout import DEFAULT_NAME, Sandbox
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.shell import run

_ROOTS = (
    "Affinity",
    "Container",
    "DeploymentStrategy",
    "PodSecurityContext",
    "Toleration",
    "TopologySpreadConstraint",
    "Volume",
)
_SCALARS = {"Quantity": "quantity", "IntOrString": "int-or-string", "Time": "string", "FieldsV1": "any"}


def read_types(kubeconfig: Path) -> Document:
    command = [Programs.locate()["kubectl"], f"--kubeconfig={kubeconfig}", "--cache-dir=", "get"]
    served = json.loads(run(*command, "--raw=/openapi/v3/apis/apps/v1", env={}))["components"]["schemas"]
    schemas = {name.rpartition(".")[2]: schema for name, schema in served.items()}
    types: Document = {}

    def describe(schema: Document) -> str:
        if "allOf" in schema:
            return describe(schema["allOf"][0])
        if "$ref" in schema:
            name: str = schema["$ref"].rpartition(".")[2]
            return _SCALARS.get(name) or add(name)
        if "enum" in schema:
            return "enum:" + "|".join(schema["enum"])
        if schema["type"] == "array":
            return "list:" + describe(schema["items"])
        if schema["type"] == "object":
            return "map:" + describe(schema["additionalProperties"])
        return str(schema.get("format", schema["type"]))

    def add(name: str) -> str:
        if name not in types:
            required = schemas[name].get("required", ())
            fields = schemas[name]["properties"].items()
            types[name] = {field + "!" * (field in required): describe(schema) for field, schema in fields}
        return name

    for root in _ROOTS:
        add(root)
    return types


if __name__ == "__main__":
    found = read_types(Sandbox.named(DEFAULT_NAME).kubeconfig)
    embedded.TYPES_FILE.write_text(json.dumps(found, indent=1, sort_keys=True) + "\n")

"""Generates docs/reference/fields.md from the models."""

import json

from pydantic import BaseModel

from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.models.base import Document
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.generator import GeneratorSpec

_HEAD = """\
# Fields

<!-- Generated from the models by `make generate`. -->

This page lists every field of a tenant's [spec](spec.md), then of a [datastore's](#datastorespec), and then of a
[KubeconfigGenerator's](#generatorspec). A type that starts with `k8s` is Kubernetes' own, as of 1.34.
A field that is null or an empty string counts as not given.
"""


def field_reference() -> str:
    return "\n".join([_HEAD, *_sections(TenantControlPlaneSpec), *_sections(DataStoreSpec), *_sections(GeneratorSpec)])


def _sections(root: type[BaseModel]) -> list[str]:
    schema = root.model_json_schema()
    pending, sections = [(root.__name__, schema)], {}
    while pending:
        name, model = pending.pop(0)
        if "enum" in model:
            sections[name] = f"## {name}\n\nOne of {', '.join(model['enum'])}.\n"
        elif name not in sections:
            sections[name] = _section(name, model)
            inner = [target for field in model["properties"].values() if (target := _target(field))]
            pending[:0] = [(target, schema["$defs"][target]) for target in inner]
    return list(sections.values())


def _section(name: str, model: Document) -> str:
    lines = [f"## {name}", "", *([model["description"], ""] if "description" in model else [])]
    lines += ["| Field | Type | Default | Meaning |", "|---|---|---|---|"]
    for field, schema in model["properties"].items():
        default = "required" if field in model.get("required", ()) else _default(schema)
        lines.append(f"| `{field}` | {_type(schema)} | {default} | {schema['description']} |")
    return "\n".join(lines) + "\n"


def _plain(schema: Document) -> Document:
    options: list[Document] = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    return options[0] if len(options) == 1 else schema


def _target(schema: Document) -> str:
    schema = _plain(schema)
    return str(schema.get("items", schema).get("$ref", "")).rpartition("/")[2]


def _type(schema: Document) -> str:
    schema = _plain(schema)
    if "items" in schema:
        return f"up to {schema['maxItems']} of: {_type(schema['items'])}"
    if target := _target(schema):
        return f"[{target}](#{target.lower()})"
    if "x-kubernetes-type" in schema:
        return f"k8s {schema['x-kubernetes-type']}"
    if "enum" in schema:
        return ", ".join(schema["enum"])
    if "maximum" in schema:
        return f"{schema['minimum']} to {schema['maximum']}"
    if "minimum" in schema:
        return f"{schema['minimum']} or more"
    if "anyOf" in schema:
        return "number or text"
    return {"string": "text", "boolean": "true or false", "object": "map of text", "": "any JSON"}[
        schema.get("type", "")
    ]


def _default(schema: Document) -> str:
    value = schema.get("default")
    if _target(schema) or value in (None, "", [], {}):
        return ""
    return (
        ", ".join(value)
        if isinstance(value, list) and isinstance(value[0], str)
        else f"`{value if isinstance(value, str) else json.dumps(value)}`"
    )

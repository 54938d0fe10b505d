"""Finds the changes of the REST API, the protos and the CRDs that would break a client of an earlier version."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from planeyard_sandbox.shell import attempt, run
from tests.support.clients.rest import Json
from tests.support.tools import tool

_WARNING = 2
# oasdiff counts these as harmless. But the first renames a method of the SDKs, and a client may read any field.
_ALSO_BREAKING = {"api-operation-id-removed", "response-optional-property-removed"}
_BUF_FOUND_SOME = 100


class Break(NamedTuple):
    subject: str
    """A route, a proto file or a resource."""
    change: str

    def __repr__(self) -> str:
        return f"`{self.subject}`: {self.change}"


def unlisted(breaks: Iterable[Break], changelog: str) -> list[Break]:
    """A break is listed by an item that has both its subject, in backticks, and its words."""
    items = [" ".join(item.split()) for item in re.split(r"(?m)^(?:- |#)", changelog)]
    return [one for one in breaks if not any(f"`{one.subject}`" in item and one.change in item for item in items)]


def rest_breaks(old: Json, new: Json) -> list[Break]:
    return [Break(f"{found['operation']} {found['path']}", found["text"]) for found in _oasdiff(old, new)]


def grpc_breaks(old: Path, new: Path) -> list[Break]:
    result = attempt(tool("buf"), "breaking", new, f"--against={old}", "--error-format=json")
    assert result.returncode in (0, _BUF_FOUND_SOME), result.stderr
    found = map(json.loads, result.stdout.splitlines())
    return [Break(Path(one.get("path", "proto")).name, one["message"]) for one in found]


def crd_breaks(old: list[Json], new: list[Json]) -> list[Break]:
    """A CRD's schema is OpenAPI too. What oasdiff does not know of it must stay as it was."""
    breaks = [Break(found["path"][1:], found["text"]) for found in _oasdiff(_as_routes(old), _as_routes(new))]
    before, after = (set(_promises(crds)) for crds in (old, new))
    breaks += [Break(subject, f"{what} has changed or gone") for subject, what in sorted(before - after)]
    before, after = (set(_rules(crds)) for crds in (old, new))
    return breaks + [Break(subject, f"the rule `{rule}` is new") for subject, rule in sorted(after - before)]


def _oasdiff(old: Json, new: Json) -> list[Json]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "old.json"), Path(folder, "new.json")]
        for file, document in zip(files, (old, new), strict=True):
            file.write_text(json.dumps(document))
        changes = json.loads(run(tool("oasdiff"), "changelog", *files, "--format=json", seconds=300))
    return [change for change in changes if change["level"] >= _WARNING or change["id"] in _ALSO_BREAKING]


def _served(crds: list[Json]) -> Iterator[tuple[str, Json, Json]]:
    for spec in (crd["spec"] for crd in crds):
        for version in (version for version in spec["versions"] if version["served"]):
            yield f"{spec['group']}/{version['name']}/{spec['names']['kind']}", spec, version


def _as_routes(crds: list[Json]) -> Json:
    paths = {}
    for subject, _, version in _served(crds):
        body = {"content": {"application/json": {"schema": version["schema"]["openAPIV3Schema"]}}}
        paths[f"/{subject}"] = {"put": {"requestBody": body, "responses": {"200": {"description": "", **body}}}}
    return {"openapi": "3.0.3", "info": {"title": "CRDs", "version": "1"}, "paths": paths}


def _promises(crds: list[Json]) -> Iterator[tuple[str, str]]:
    for subject, spec, version in _served(crds):
        yield subject, f"the scope {spec['scope']}"
        for kind, names in spec["names"].items():
            yield from ((subject, f"{name} in {kind}") for name in ([names] if isinstance(names, str) else names))
        for name, settings in version.get("subresources", {}).items():
            yield subject, f"the subresource {name} {json.dumps(settings, sort_keys=True)}"
        for place, schema in _schemas(version["schema"]["openAPIV3Schema"], ""):
            marks = (key for key in schema if key.startswith("x-kubernetes-") and key != "x-kubernetes-validations")
            yield from ((subject, f"{key}: {json.dumps(schema[key])} at {place}") for key in marks)


def _rules(crds: list[Json]) -> Iterator[tuple[str, str]]:
    for subject, _, version in _served(crds):
        for place, schema in _schemas(version["schema"]["openAPIV3Schema"], ""):
            yield from ((subject, f"{place}: {one['rule']}") for one in schema.get("x-kubernetes-validations", ()))


def _schemas(schema: Json, place: str) -> Iterator[tuple[str, Json]]:
    yield place, schema
    inner = schema.get("properties", {}) | {"*": schema.get("items") or schema.get("additionalProperties")}
    for name, part in inner.items():
        if isinstance(part, dict):
            yield from _schemas(part, f"{place}.{name}")

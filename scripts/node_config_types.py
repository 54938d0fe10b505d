"""Reads the fields of the kubelet's and kube-proxy's configuration, for each minor, from their published Go types.

Usage, as root: python -m scripts.node_config_types
"""

import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from planeyard_core.models.base import Document
from planeyard_core.spec.upstream import node_config_types
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.programs.go_programs import go

_SOURCES = {"KubeletConfiguration": ("kubelet", "v1beta1"), "KubeProxyConfiguration": ("kube-proxy", "v1alpha1")}
_SCALARS = {
    "bool": "boolean",
    "string": "string",
    "int32": "int32",
    "int64": "int64",
    "float64": "number",
    "metav1.Duration": "duration",
}


def _source(programs: Programs, module: str, api: str, minor: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        found = go(programs, Path(scratch), "mod", "download", "-json", f"k8s.io/{module}@v0.{minor}.0")
    return Path(json.loads(found)["Dir"], "config", api, "types.go").read_text()


def _types_in(source: str, root: str) -> dict[str, dict[str, str]]:
    structs = dict(re.findall(r"(?ms)^type (\w+) struct \{$(.*?)^\}", source))
    types: dict[str, dict[str, str]] = {}

    def describe(go_type: str) -> str:
        go_type = go_type.removeprefix("*")
        for prefix, form in (("[]", "list"), ("map[string]", "map")):
            if go_type.startswith(prefix):
                return f"{form}:{describe(go_type.removeprefix(prefix))}"
        if go_type in structs:
            fields = re.findall(r'(?m)^\t\w+\s+(\S+)\s+`[^`]*json:"(\w+)', structs[go_type])
            types[go_type] = {name: describe(inner) for inner, name in fields}
            return go_type
        # A type of another package is not looked into.
        return "string" if f"\ntype {go_type} string\n" in source else _SCALARS.get(go_type, "any")

    describe(root)
    return types


def read_types(programs: Programs) -> Document:
    seen: dict[str, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
    for root, (module, api) in _SOURCES.items():
        for minor in node_config_types.MINORS:
            for name, fields in _types_in(_source(programs, module, api, minor), root).items():
                for field, kind in fields.items():
                    seen[name][field][minor] = kind
    return {
        name: {field: f"{kinds[max(kinds)]} {min(kinds)} {max(kinds)}" for field, kinds in fields.items()}
        for name, fields in seen.items()
    }


if __name__ == "__main__":
    node_config_types.TYPES_FILE.write_text(json.dumps(read_types(Programs.locate()), indent=1, sort_keys=True) + "\n")

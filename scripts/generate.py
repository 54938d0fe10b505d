"""Writes every generated file. With --check, fails if one of them is out of date instead."""

import json
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import yaml
from grpc_tools import protoc

from planeyard_core.manifests.crds import crds_yaml
from scripts.field_reference import field_reference

ROOT = Path(__file__).resolve().parent.parent


def compile_protos(source: Path, pattern: str, target: Path, *, services: bool) -> None:
    target.mkdir(parents=True)
    plugins = Path(sys.executable).parent
    outputs = ["python", "mypy", *(["grpc_python", "mypy_grpc"] if services else [])]
    arguments = [
        "protoc",
        f"-I{source}",
        f"-I{files('grpc_tools') / '_proto'}",
        *(f"--plugin=protoc-gen-{name}={plugins}/protoc-gen-{name}" for name in ("mypy", "mypy_grpc")),
        *(f"--{name}_out={'quiet:' if name.startswith('mypy') else ''}{target}" for name in outputs),
        *sorted(str(path) for path in source.glob(pattern)),
    ]
    if protoc.main(arguments):
        sys.exit(f"protoc failed on {source / pattern}")


def cluster_access() -> str:
    """Returns the account with which a further cluster is registered, with the rights of the chart's processes."""
    rules = [
        rule for own in yaml.safe_load((ROOT / "deploy/chart/files/rules.yaml").read_text()).values() for rule in own
    ]
    named, rbac = {"name": "planeyard"}, "rbac.authorization.k8s.io"
    account = named | {"namespace": "kube-system"}
    token = account | {"annotations": {"kubernetes.io/service-account.name": "planeyard"}}
    objects = [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account},
        {"apiVersion": "v1", "kind": "Secret", "metadata": token, "type": "kubernetes.io/service-account-token"},
        {"apiVersion": f"{rbac}/v1", "kind": "ClusterRole", "metadata": named, "rules": rules},
        {
            "apiVersion": f"{rbac}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": named,
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", **named},
            "subjects": [{"kind": "ServiceAccount", **account}],
        },
    ]
    # The trip through JSON keeps YAML from writing shared parts as aliases.
    text = yaml.safe_dump_all(json.loads(json.dumps(objects)), sort_keys=False, default_flow_style=None, width=120)
    return f"# Generated from the chart's rules by `make generate`.\n{text}"


def generate() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        compile_protos(ROOT / "proto", "planeyard/v1/*.proto", out / "proto/python", services=True)
        compile_protos(ROOT / "worker", "planeyard_worker/drivers/*/*.proto", out / "worker", services=False)
        generated = {path.relative_to(out): path.read_text() for path in out.rglob("*") if path.is_file()}
    header = "# Generated from the models by `make generate`.\n"
    return generated | {
        Path("deploy/crds.yaml"): header + crds_yaml(),
        Path("deploy/cluster-access.yaml"): cluster_access(),
        Path("docs/reference/fields.md"): field_reference(),
    }


def main() -> None:
    stale = {
        path: text
        for path, text in generate().items()
        if not (ROOT / path).exists() or (ROOT / path).read_text() != text
    }
    if "--check" in sys.argv and stale:
        sys.exit(f"Out of date; run `make generate`: {', '.join(map(str, stale))}")
    for path, text in stale.items():
        (ROOT / path).write_text(text)


if __name__ == "__main__":
    main()

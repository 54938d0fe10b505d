"""What the objects inside a tenant are made of."""

import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from planeyard_core.models.base import Document
from planeyard_core.models.strict_yaml import write_yaml
from planeyard_worker.render.blueprint import PROJECT

SYSTEM, PUBLIC, DEFAULT = "kube-system", "kube-public", "default"
ADDON_LABEL = "planeyard.io/addon"
BOOTSTRAPPERS = "system:bootstrappers:kubeadm:default-node-token"
LINUX = {"kubernetes.io/os": "linux"}

_RBAC = "rbac.authorization.k8s.io"


def manifest(api_version: str, kind: str, name: str, namespace: str | None = SYSTEM, **body: Any) -> Document:
    scope = {"namespace": namespace} if namespace else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **scope, "labels": PROJECT}, **body}


def labelled(item: Document, labels: Mapping[str, str]) -> Document:
    return item | {"metadata": item["metadata"] | {"labels": item["metadata"]["labels"] | dict(labels)}}


def config_map(name: str, data: dict[str, str], namespace: str = SYSTEM) -> Document:
    return manifest("v1", "ConfigMap", name, namespace, data=data)


def as_yaml(document: Document) -> str:
    return _json_as_yaml(json.dumps(document, sort_keys=True))


# Writing YAML is the slowest part of rendering, and the tenants of a plan have the same configuration files.
@lru_cache(maxsize=64)
def _json_as_yaml(text: str) -> str:
    return write_yaml([json.loads(text)])


def service_account(name: str) -> Document:
    return manifest("v1", "ServiceAccount", name)


def account(name: str) -> Document:
    return {"kind": "ServiceAccount", "name": name, "namespace": SYSTEM}


def group(name: str) -> Document:
    return {"apiGroup": _RBAC, "kind": "Group", "name": name}


def user(name: str) -> Document:
    return {"apiGroup": _RBAC, "kind": "User", "name": name}


def rule(api_group: str, resources: list[str], verbs: list[str]) -> Document:
    return {"apiGroups": [api_group], "resources": resources, "verbs": verbs}


def binding(name: str, role: str, subjects: list[Document], namespace: str | None = None) -> Document:
    kind = "Role" if namespace else "ClusterRole"
    reference = {"apiGroup": _RBAC, "kind": kind, "name": role}
    return manifest(f"{_RBAC}/v1", f"{kind}Binding", name, namespace, roleRef=reference, subjects=subjects)


def grant(name: str, rules: list[Document], subjects: list[Document], namespace: str | None = None) -> list[Document]:
    """Returns a role and its binding."""
    role = manifest(f"{_RBAC}/v1", "Role" if namespace else "ClusterRole", name, namespace, rules=rules)
    return [role, binding(name, name, subjects, namespace)]


def readable(config: Document, role: str, readers: list[Document]) -> list[Document]:
    """Returns the ConfigMap, with a role and a binding that let `readers` get it."""
    only_it = rule("", ["configmaps"], ["get"]) | {"resourceNames": [config["metadata"]["name"]]}
    return [config, *grant(role, [only_it], readers, config["metadata"]["namespace"])]


def workload(kind: str, name: str, app: str, pod: Document, config: Document | None = None, **spec: Any) -> Document:
    """Renders a Deployment or a DaemonSet whose pods are replaced when `config` changes."""
    selector = {"k8s-app": app}
    metadata = {"labels": selector}
    if config:
        digest = hashlib.sha256(json.dumps(config["data"], sort_keys=True).encode()).hexdigest()[:32]
        metadata["annotations"] = {"planeyard.io/config": digest}
    body = {"selector": {"matchLabels": selector}, "template": {"metadata": metadata, "spec": pod}, **spec}
    return labelled(manifest("apps/v1", kind, name, spec=body), selector)


def spread_over_nodes(app: str) -> Document:
    term = {"labelSelector": {"matchLabels": {"k8s-app": app}}, "topologyKey": "kubernetes.io/hostname"}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]}
    return {"podAntiAffinity": wish}


def confined(*capabilities: str) -> Document:
    return {
        "runAsNonRoot": True,
        "runAsUser": 65532,
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "seccompProfile": {"type": "RuntimeDefault"},
        "capabilities": {"drop": ["ALL"], **({"add": list(capabilities)} if capabilities else {})},
    }

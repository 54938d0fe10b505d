"""The Deployment. Its pod template holds the checksum of every Secret that it mounts, so a change rolls it."""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.spec import reserved
from planeyard_core.spec.security import pod_context
from planeyard_worker.render import containers
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.kine import kine
from planeyard_worker.render.konnectivity import konnectivity_server
from planeyard_worker.render.secrets import Part, Secrets, checksum_of
from planeyard_worker.render.volumes import render_volumes

_SPREAD_OVER = ("kubernetes.io/hostname", "topology.kubernetes.io/zone")
_CHECKSUM_LABELS = {
    "ca": Part.CA,
    "api-server-certificate": Part.API_SERVER,
    "api-server-kubelet-client-certificate": Part.KUBELET_CLIENT,
    "front-proxy-ca-certificate": Part.FRONT_PROXY_CA,
    "front-proxy-client-certificate": Part.FRONT_PROXY_CLIENT,
    "encryption-config": Part.ENCRYPTION_CONFIG,
    "service-account": Part.SERVICE_ACCOUNT,
    "controller-manager-kubeconfig": Part.CONTROLLER_MANAGER_KUBECONFIG,
    "scheduler-kubeconfig": Part.SCHEDULER_KUBECONFIG,
    # It holds the certificate too.
    "konnectivity-kubeconfig": Part.KONNECTIVITY_KUBECONFIG,
}


def render_deployment(
    blueprint: Blueprint, addresses: Addresses, secrets: Secrets, files_checksum: str | None = None
) -> Document:
    deployment = blueprint.spec.control_plane.deployment
    template = {"metadata": _pod_metadata(blueprint, secrets, files_checksum), "spec": _pod(blueprint, addresses)}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": blueprint.metadata("deployment", extra=deployment.additional_metadata),
        "spec": {
            "replicas": blueprint.replicas,
            "revisionHistoryLimit": 2,
            "selector": {"matchLabels": blueprint.selector},
            "strategy": _strategy(
                {"type": "Recreate"} if blueprint.storage.access.sqlite else deployment.strategy or {}
            ),
            "template": template,
        },
    }


def render_disruption_budget(blueprint: Blueprint) -> Document | None:
    """A lone pod gets none: it would either block every drain or mean nothing."""
    if blueprint.replicas < 2:
        return None
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": blueprint.metadata("disruption-budget"),
        "spec": {
            "selector": {"matchLabels": blueprint.selector},
            "maxUnavailable": 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        },
    }


def _strategy(given: Document) -> Document:
    if given.get("type") == "Recreate":
        return {"type": "Recreate"}
    # Both are always written: one that the server filled in would stay, and block a change to Recreate.
    rolling = {"maxSurge": "100%"} | given.get("rollingUpdate", {})
    rolling.setdefault("maxUnavailable", 1 if rolling["maxSurge"] in (0, "0%") else 0)
    return {"type": "RollingUpdate", "rollingUpdate": rolling}


def _pod(blueprint: Blueprint, addresses: Addresses) -> Document:
    deployment, konnectivity = blueprint.spec.control_plane.deployment, blueprint.spec.konnectivity
    optional = {
        "initContainers": [
            *deployment.additional_init_containers,
            *([kine(blueprint)] if blueprint.storage.uses_kine else []),
        ],
        "nodeSelector": deployment.node_selector,
        "runtimeClassName": deployment.runtime_class_name,
        "tolerations": deployment.tolerations,
        "affinity": _affinity(blueprint),
    }
    return {
        "serviceAccountName": deployment.service_account_name,
        "automountServiceAccountToken": deployment.automount_service_account_token,
        "enableServiceLinks": False,
        "securityContext": pod_context(deployment, blueprint.pod_security),
        "topologySpreadConstraints": _spreading(blueprint),
        "containers": [
            *(sidecar for sidecar in deployment.additional_containers if sidecar["name"] != reserved.KINE),
            containers.api_server(blueprint, addresses.advertised),
            containers.scheduler(blueprint),
            containers.controller_manager(blueprint),
            *([konnectivity_server(blueprint, konnectivity)] if konnectivity else []),
        ],
        "volumes": render_volumes(blueprint),
    } | {key: value for key, value in optional.items() if value}


def _affinity(blueprint: Blueprint) -> Document:
    given = blueprint.spec.control_plane.deployment.affinity or {}
    if not blueprint.storage.access.sqlite:
        return given
    # Recreate holds only for updates: a deleted pod is replaced while it still runs. Every node has this label,
    # with one value, so the new pod waits wherever the old one is.
    alone = {"labelSelector": {"matchLabels": blueprint.selector}, "topologyKey": "kubernetes.io/os"}
    path = "podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution"
    return merge(given, nested(path, [*(at_path(given, path) or ()), alone]))


def _spreading(blueprint: Blueprint) -> list[Document]:
    """Also for a lone pod, so that scaling does not change the template."""
    given = blueprint.spec.control_plane.deployment.topology_spread_constraints
    soft = [
        {
            "topologyKey": key,
            "maxSkew": 1,
            "whenUnsatisfiable": "ScheduleAnyway",
            "matchLabelKeys": ["pod-template-hash"],
        }
        for key in _SPREAD_OVER
        if all(constraint["topologyKey"] != key for constraint in given)
    ]
    return [{"labelSelector": {"matchLabels": blueprint.selector}} | constraint for constraint in (*given, *soft)]


def _pod_metadata(blueprint: Blueprint, secrets: Secrets, files_checksum: str | None) -> Document:
    extra = blueprint.spec.control_plane.deployment.pod_additional_metadata
    labels = {name: checksum_of(secrets[part]) for name, part in _CHECKSUM_LABELS.items() if part in secrets}
    labels["datastore"] = blueprint.storage.datastore
    return {
        "labels": extra.labels
        | blueprint.labels("deployment")
        | {f"component.kamaji.clastix.io/{name}": value for name, value in labels.items()},
        "annotations": {
            "kubectl.kubernetes.io/default-container": reserved.API_SERVER.container,
            **extra.annotations,
            "storage.kamaji.clastix.io/config": checksum_of(secrets[Part.DATASTORE_CONFIG]),
            "storage.kamaji.clastix.io/certificate": checksum_of(secrets[Part.DATASTORE_CERTIFICATE]),
            **({"planeyard.io/files": files_checksum} if files_checksum else {}),
        },
    }

"""Puts the components into one pod. The template has the checksum of each mounted Secret, so a change rolls it."""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.spec import reserved
from planeyard_core.spec.rules.pod import mounted_volumes
from planeyard_core.spec.security import pod_context
from planeyard_worker.components.registry import enabled_components
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.draining import grace_seconds
from planeyard_worker.render.secrets import Part, Secrets, checksum_of
from planeyard_worker.render.volumes import socket_volume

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
    # This kubeconfig includes the certificate, so that Secret needs no label of its own.
    "konnectivity-kubeconfig": Part.KONNECTIVITY_KUBECONFIG,
    "apiserver-proxy-certificate": Part.PROXY_CERTIFICATE,
}
# A fixed order keeps the template the same if the components are reordered. Any other volume comes last.
_VOLUME_ORDER = (
    *(reserved.KINE_SOCKET_VOLUME, reserved.KINE_CERTIFICATES_VOLUME, reserved.KINE_DATA_VOLUME),
    *(reserved.KONNECTIVITY_SOCKET_VOLUME, reserved.EGRESS_VOLUME, reserved.KONNECTIVITY_VOLUME),
    *(reserved.AUDIT_LOG_VOLUME, reserved.PKI_VOLUME, reserved.CA_VOLUME, *reserved.CA_VOLUME_ALIASES),
    *(reserved.CONTROLLER_MANAGER_PKI_VOLUME, reserved.SCHEDULER_VOLUME, reserved.CONTROLLER_MANAGER_VOLUME),
)


def render_pod_template(
    blueprint: Blueprint, addresses: Addresses, secrets: Secrets, files_checksum: str | None
) -> Document:
    metadata = _pod_metadata(blueprint, secrets, files_checksum)
    for component in enabled_components(blueprint):
        metadata["annotations"] |= component.pod_annotations(blueprint, addresses)
    return {"metadata": metadata, "spec": _pod(blueprint, addresses)}


def _pod(blueprint: Blueprint, addresses: Addresses) -> Document:
    deployment, components = blueprint.spec.control_plane.deployment, enabled_components(blueprint)
    volumes = {volume["name"]: volume for component in components for volume in component.volumes(blueprint)}
    volumes = {name: socket_volume(name) for name in mounted_volumes(deployment) & reserved.OPTIONAL_VOLUMES} | volumes
    ordered = [volumes.pop(name) for name in _VOLUME_ORDER if name in volumes]
    own_pods = {"matchLabels": blueprint.selector}
    optional = {
        "initContainers": [
            *deployment.additional_init_containers,
            *(container for component in components for container in component.init_containers(blueprint)),
        ],
        "nodeSelector": deployment.node_selector,
        "runtimeClassName": deployment.runtime_class_name,
        "tolerations": deployment.tolerations,
        "affinity": _affinity(blueprint),
        "topologySpreadConstraints": [
            {"labelSelector": own_pods} | one for one in deployment.topology_spread_constraints
        ],
        "imagePullSecrets": [secret.document() for secret in deployment.image_pull_secrets],
        "terminationGracePeriodSeconds": grace_seconds(blueprint),
    }
    return {
        "serviceAccountName": deployment.service_account_name,
        "automountServiceAccountToken": deployment.automount_service_account_token,
        "enableServiceLinks": False,
        "securityContext": pod_context(deployment, blueprint.pod_security),
        "containers": [
            *(sidecar for sidecar in deployment.additional_containers if sidecar["name"] != reserved.KINE),
            *(container for component in components for container in component.containers(blueprint, addresses)),
        ],
        "volumes": [*deployment.additional_volumes, *ordered, *volumes.values()],
    } | {key: value for key, value in optional.items() if value}


def _affinity(blueprint: Blueprint) -> Document:
    affinity = blueprint.spec.control_plane.deployment.affinity or {}
    # Recreate holds only for updates: a deleted pod is replaced while it still runs. Every node has this label,
    # with one value, so the new pod waits wherever the old one is.
    alone = {"labelSelector": {"matchLabels": blueprint.selector}, "topologyKey": "kubernetes.io/os"}
    ours = {
        "required": [alone] if blueprint.storage.capabilities.is_single_pod else [],
        "preferred": _spreading(blueprint),
    }
    for strength, terms in ours.items():
        path = f"podAntiAffinity.{strength}DuringSchedulingIgnoredDuringExecution"
        affinity = merge(affinity, nested(path, [*(at_path(affinity, path) or ()), *terms])) if terms else affinity
    return affinity


def _spreading(blueprint: Blueprint) -> list[Document]:
    """Spreads the pods over nodes and zones. A single pod gets this too, so scaling leaves the template alone.

    Spread constraints would not do: the scheduler ignores all of a pod's on a node that lacks the key of any one.
    """
    given = {one["topologyKey"] for one in blueprint.spec.control_plane.deployment.topology_spread_constraints}
    siblings = {"labelSelector": {"matchLabels": blueprint.selector}, "matchLabelKeys": ["pod-template-hash"]}
    return [
        {"weight": 100, "podAffinityTerm": siblings | {"topologyKey": key}} for key in _SPREAD_OVER if key not in given
    ]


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

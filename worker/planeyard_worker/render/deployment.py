"""The Deployment. Its pod template holds the checksum of every Secret that it mounts, so a change rolls it."""

from collections.abc import Iterable

from planeyard_core.models.base import Document
from planeyard_worker.render import containers
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import Part, Secrets, checksum_of

_NOBODY = 65534
_GROUP_READABLE = 0o440

_CHECKSUM_LABELS = {
    "ca": Part.CA,
    "api-server-certificate": Part.API_SERVER,
    "api-server-kubelet-client-certificate": Part.KUBELET_CLIENT,
    "front-proxy-ca-certificate": Part.FRONT_PROXY_CA,
    "front-proxy-client-certificate": Part.FRONT_PROXY_CLIENT,
    "service-account": Part.SERVICE_ACCOUNT,
    "controller-manager-kubeconfig": Part.CONTROLLER_MANAGER_KUBECONFIG,
    "scheduler-kubeconfig": Part.SCHEDULER_KUBECONFIG,
}


def render_deployment(blueprint: Blueprint, address: str, secrets: Secrets) -> Document:
    pod = {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _NOBODY,
            "runAsGroup": _NOBODY,
            "fsGroup": _NOBODY,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [
            containers.api_server(blueprint, address),
            containers.scheduler(blueprint),
            containers.controller_manager(blueprint),
        ],
        "volumes": _volumes(blueprint),
    }
    spec = {
        "replicas": blueprint.spec.control_plane.deployment.replicas,
        "revisionHistoryLimit": 2,
        "selector": {"matchLabels": blueprint.selector},
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}},
        "template": {"metadata": _pod_metadata(blueprint, secrets), "spec": pod},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": blueprint.metadata("deployment"),
        "spec": spec,
    }


def _pod_metadata(blueprint: Blueprint, secrets: Secrets) -> Document:
    labels = {name: checksum_of(secrets[part]) for name, part in _CHECKSUM_LABELS.items()}
    labels["datastore"] = blueprint.storage.datastore
    return {
        "labels": blueprint.labels("deployment")
        | {f"component.kamaji.clastix.io/{name}": value for name, value in labels.items()},
        "annotations": {
            "storage.kamaji.clastix.io/config": checksum_of(secrets[Part.DATASTORE_CONFIG]),
            "storage.kamaji.clastix.io/certificate": checksum_of(secrets[Part.DATASTORE_CERTIFICATE]),
        },
    }


def _volumes(blueprint: Blueprint) -> list[Document]:
    """The API server faces the world, so it gets no CA key; the controller manager gets no datastore login."""

    def source(part: Part, *keys: str, folder: str = "") -> Document:
        items = [{"key": key, "path": folder + key} for key in keys]
        return {"secret": {"name": blueprint.secret_name(part), "items": items}}

    def volume(name: str, sources: Iterable[Document]) -> Document:
        return {"name": name, "projected": {"defaultMode": _GROUP_READABLE, "sources": list(sources)}}

    front_proxy_ca = source(Part.FRONT_PROXY_CA, "front-proxy-ca.crt")
    api_server_files = [
        source(Part.CA, "ca.crt"),
        front_proxy_ca,
        source(Part.SERVICE_ACCOUNT, "sa.pub", "sa.key"),
        source(Part.API_SERVER, "apiserver.crt", "apiserver.key"),
        source(Part.KUBELET_CLIENT, "apiserver-kubelet-client.crt", "apiserver-kubelet-client.key"),
        source(Part.FRONT_PROXY_CLIENT, "front-proxy-client.crt", "front-proxy-client.key"),
        source(Part.DATASTORE_CERTIFICATE, "ca.crt", "server.crt", "server.key", folder="etcd/"),
    ]
    signer_files = [
        source(Part.CA, "ca.crt", "ca.key"),
        front_proxy_ca,
        source(Part.SERVICE_ACCOUNT, "sa.key"),
    ]
    return [
        volume(containers.PKI_VOLUME, api_server_files),
        volume(containers.CONTROLLER_MANAGER_PKI_VOLUME, signer_files),
        volume(containers.SCHEDULER_VOLUME, [source(Part.SCHEDULER_KUBECONFIG, "scheduler.conf")]),
        volume(
            containers.CONTROLLER_MANAGER_VOLUME,
            [source(Part.CONTROLLER_MANAGER_KUBECONFIG, "controller-manager.conf")],
        ),
    ]

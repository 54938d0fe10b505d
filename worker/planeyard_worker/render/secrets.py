"""Names a control plane's Secrets as Kamaji does, and helps to render them. Their content comes from PostgreSQL."""

import hashlib
from base64 import b64decode
from enum import StrEnum

from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import KeyPair
from planeyard_core.pki.identity import Keys, Leaf
from planeyard_core.pki.kubeconfig import encode, kubeconfig
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import LeafName

_CHECKSUM = "kamaji.clastix.io/checksum"
ROTATE_ANNOTATION = "certs.kamaji.clastix.io/rotate"
LIFECYCLE_LABEL = "kamaji.clastix.io/certificate_lifecycle_controller"
# These are the values of that label.
X509, KUBECONFIG = "x509", "kubeconfig"


class Part(StrEnum):
    """Each value names a Secret, as `<resource name>-<value>`."""

    CA = "ca"
    FRONT_PROXY_CA = "front-proxy-ca-certificate"
    SERVICE_ACCOUNT = "sa-certificate"
    API_SERVER = "api-server-certificate"
    KUBELET_CLIENT = "api-server-kubelet-client-certificate"
    FRONT_PROXY_CLIENT = "front-proxy-client-certificate"
    ADMIN_KUBECONFIG = "admin-kubeconfig"
    CONTROLLER_MANAGER_KUBECONFIG = "controller-manager-kubeconfig"
    SCHEDULER_KUBECONFIG = "scheduler-kubeconfig"
    DATASTORE_CONFIG = "datastore-config"
    DATASTORE_CERTIFICATE = "datastore-certificate"
    ENCRYPTION_CONFIG = "encryption-config"
    API_SERVER_CONFIG = "planeyard-config"
    KONNECTIVITY_CERTIFICATE = "konnectivity-certificate"
    KONNECTIVITY_KUBECONFIG = "konnectivity-kubeconfig"
    PROXY_CERTIFICATE = "apiserver-proxy-certificate"


Secrets = dict[Part, Document]


def checksum(data: dict[str, str]) -> str:
    joined = "".join(data[key] for key in sorted(data))
    return hashlib.md5(joined.encode(), usedforsecurity=False).hexdigest()


def checksum_annotation(data: dict[str, str]) -> dict[str, str]:
    return {_CHECKSUM: checksum(data)}


def checksum_of(secret: Document) -> str:
    return str(secret["metadata"]["annotations"][_CHECKSUM])


def secret(blueprint: Blueprint, part: Part, data: dict[str, str], lifecycle: str | None = None) -> Secrets:
    """Renders a Secret with no type: a new one is Opaque anyway, and an adopted one cannot change its type."""
    metadata = blueprint.metadata(part.value, blueprint.name_of(part))
    if lifecycle:
        metadata["labels"][LIFECYCLE_LABEL] = lifecycle
    metadata["annotations"] = checksum_annotation(data)
    encoded = {key: encode(value) for key, value in data.items()}
    return {part: {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": encoded}}


def certificate_secret(blueprint: Blueprint, part: Part, stem: str, leaf: Leaf) -> Secrets:
    return secret(blueprint, part, pair_files(stem, leaf.pair), X509)


def pair_files(stem: str, pair: KeyPair) -> dict[str, str]:
    return {f"{stem}.crt": pair.certificate, f"{stem}.key": pair.private_key}


def kubeconfig_of(
    blueprint: Blueprint, keys: Keys, leaf: LeafName, user: str, server: str | None = None, via: str | None = None
) -> str:
    """Unless `server` is given, it leads to the API server of the same pod."""
    return kubeconfig(
        cluster=blueprint.name,
        server=server or blueprint.url("127.0.0.1"),
        ca_bundle=keys.identity.ca_bundle,
        user=user,
        pair=keys.leaves[leaf].pair,
        via=via,
    )


def config_map(blueprint: Blueprint, component: str, data: dict[str, str]) -> Document:
    metadata = blueprint.metadata(component, blueprint.name_of(component))
    metadata["annotations"] = checksum_annotation(data)
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def texts_of(live: Document) -> dict[str, str]:
    return {key: b64decode(value).decode("ascii", "ignore") for key, value in (live.get("data") or {}).items()}

"""A tenant's Secrets, with Kamaji's names and keys. All of their content comes from PostgreSQL."""

import hashlib
import json
from enum import StrEnum

from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Leaves
from planeyard_core.pki.kubeconfig import encode, kubeconfig
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import CLIENTS, KONNECTIVITY_USER, LeafName
from planeyard_worker.render.kine import datastore_config

_CHECKSUM = "kamaji.clastix.io/checksum"
_LIFECYCLE = "kamaji.clastix.io/certificate_lifecycle_controller"


class Part(StrEnum):
    """The Secret `<tenant>-<part>`."""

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
    KONNECTIVITY_CERTIFICATE = "konnectivity-certificate"
    KONNECTIVITY_KUBECONFIG = "konnectivity-kubeconfig"


Secrets = dict[Part, Document]


def render_secrets(blueprint: Blueprint, addresses: Addresses, identity: Identity, leaves: Leaves) -> Secrets:
    def files(leaf: LeafName) -> dict[str, str]:
        pair = leaves[leaf].pair
        return {f"{leaf}.crt": pair.certificate, f"{leaf}.key": pair.private_key}

    def login(leaf: LeafName, server: str) -> str:
        return kubeconfig(
            cluster=blueprint.name,
            server=server,
            ca_bundle=identity.ca_bundle,
            user=CLIENTS[leaf].common_name if leaf in CLIENTS else KONNECTIVITY_USER,
            pair=leaves[leaf].pair,
        )

    ca, storage, local = identity.cas[0], blueprint.storage, blueprint.url("127.0.0.1")
    lasting = {
        Part.CA: {
            "ca.crt": identity.ca_bundle,
            "ca.key": ca.private_key,
            "tls.crt": ca.certificate,
            "tls.key": ca.private_key,
        },
        Part.FRONT_PROXY_CA: {
            "front-proxy-ca.crt": "".join(pair.certificate for pair in identity.front_proxy_cas),
            "front-proxy-ca.key": identity.front_proxy_cas[0].private_key,
        },
        Part.SERVICE_ACCOUNT: {
            "sa.pub": "".join(key.public_key for key in identity.service_account_keys),
            "sa.key": identity.service_account_keys[0].private_key,
        },
        Part.DATASTORE_CONFIG: datastore_config(blueprint, identity.datastore_password),
        Part.ENCRYPTION_CONFIG: {"encryption.yaml": _encryption_config(identity)},
    }
    login_files = {"ca.crt": storage.access.ca_bundle} if storage.access.ca_bundle else {}
    if pair := storage.client_certificate(leaves.get(LeafName.DATASTORE)):
        login_files |= {"server.crt": pair.certificate, "server.key": pair.private_key}
    certificates = {
        Part.API_SERVER: files(LeafName.API_SERVER),
        Part.KUBELET_CLIENT: files(LeafName.KUBELET_CLIENT),
        Part.FRONT_PROXY_CLIENT: files(LeafName.FRONT_PROXY_CLIENT),
        Part.DATASTORE_CERTIFICATE: login_files,
    }
    kubeconfigs = {
        Part.ADMIN_KUBECONFIG: {
            f"{leaf}.{suffix}": login(leaf, server)
            for leaf in (LeafName.ADMIN, LeafName.SUPER_ADMIN)
            for suffix, server in (
                ("conf", f"https://{addresses.public}"),
                ("svc", blueprint.url(blueprint.service_name)),
            )
        },
        Part.CONTROLLER_MANAGER_KUBECONFIG: {"controller-manager.conf": login(LeafName.CONTROLLER_MANAGER, local)},
        Part.SCHEDULER_KUBECONFIG: {"scheduler.conf": login(LeafName.SCHEDULER, local)},
    }
    if tunnel := leaves.get(LeafName.KONNECTIVITY):
        own = {"tls.crt": tunnel.pair.certificate, "tls.key": tunnel.pair.private_key}
        certificates[Part.KONNECTIVITY_CERTIFICATE] = own
        kubeconfigs[Part.KONNECTIVITY_KUBECONFIG] = {"konnectivity-server.conf": login(LeafName.KONNECTIVITY, local)}
    return {
        part: _secret(blueprint, part, data, lifecycle)
        for lifecycle, group in ((None, lasting), ("x509", certificates), ("kubeconfig", kubeconfigs))
        for part, data in group.items()
    }


def _encryption_config(identity: Identity) -> str:
    # Not aesgcm, which binds a value to its key path, and a move to another store changes that.
    keys = [{"name": hashlib.sha256(key.encode()).hexdigest()[:8], "secret": key} for key in identity.encryption_keys]
    resources = [{"resources": ["secrets"], "providers": [{"secretbox": {"keys": keys}}]}]
    return json.dumps(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}
    )


def checksum(data: dict[str, str]) -> str:
    joined = "".join(data[key] for key in sorted(data))
    return hashlib.md5(joined.encode(), usedforsecurity=False).hexdigest()


def checksum_annotation(data: dict[str, str]) -> dict[str, str]:
    return {_CHECKSUM: checksum(data)}


def checksum_of(secret: Document) -> str:
    return str(secret["metadata"]["annotations"][_CHECKSUM])


def _secret(blueprint: Blueprint, part: Part, data: dict[str, str], lifecycle: str | None) -> Document:
    metadata = blueprint.metadata(part.value, blueprint.name_of(part))
    if lifecycle:
        metadata["labels"][_LIFECYCLE] = lifecycle
    metadata["annotations"] = checksum_annotation(data)
    encoded = {key: encode(value) for key, value in data.items()}
    # The others get no type: a new Secret is Opaque anyway, and an adopted one cannot change its own.
    typed = {"type": "kubernetes.io/tls"} if part == Part.KONNECTIVITY_CERTIFICATE else {}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": encoded, **typed}

"""Renders kube-controller-manager. It signs certificates, so it gets the CA's key, but no datastore login."""

from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Keys
from planeyard_core.spec import reserved
from planeyard_core.spec.reserved import PKI_FOLDER
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import CLIENTS, IssuerAndSubject, LeafName
from planeyard_worker.render.containers import CA_MOUNTS, program_container
from planeyard_worker.render.flags import REQUEST_HEADERS, client_flags, election_flags, join_flags
from planeyard_worker.render.secrets import KUBECONFIG, Part, Secrets, kubeconfig_of, secret
from planeyard_worker.render.volumes import projected_volume, read_only_mounts, secret_files

_KUBECONFIG_FILE = "controller-manager.conf"
_USER = CLIENTS[LeafName.CONTROLLER_MANAGER]


class ControllerManager(Component):
    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        return {LeafName.CONTROLLER_MANAGER: (identity.issuer, _USER)}

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        login = kubeconfig_of(blueprint, keys, LeafName.CONTROLLER_MANAGER, _USER.common_name)
        return secret(blueprint, Part.CONTROLLER_MANAGER_KUBECONFIG, {_KUBECONFIG_FILE: login}, KUBECONFIG)

    def containers(self, blueprint: Blueprint, addresses: Addresses) -> list[Document]:
        volumes = {
            reserved.CONFIG_FOLDER: reserved.CONTROLLER_MANAGER_VOLUME,
            PKI_FOLDER: reserved.CONTROLLER_MANAGER_PKI_VOLUME,
        }
        mounts = read_only_mounts(volumes | CA_MOUNTS)
        return [program_container(blueprint, reserved.CONTROLLER_MANAGER, _arguments(blueprint), mounts)]

    def volumes(self, blueprint: Blueprint) -> list[Document]:
        signing = [
            secret_files(blueprint, Part.CA, "ca.crt", "ca.key"),
            secret_files(blueprint, Part.CA, "tls.crt", folder=f"{reserved.OWN_FOLDER}/"),
            secret_files(blueprint, Part.FRONT_PROXY_CA, "front-proxy-ca.crt"),
            secret_files(blueprint, Part.SERVICE_ACCOUNT, "sa.key"),
        ]
        login = secret_files(blueprint, Part.CONTROLLER_MANAGER_KUBECONFIG, _KUBECONFIG_FILE)
        return [
            projected_volume(reserved.CONTROLLER_MANAGER_PKI_VOLUME, *signing),
            projected_volume(reserved.CONTROLLER_MANAGER_VOLUME, login),
        ]


def _arguments(blueprint: Blueprint) -> list[str]:
    network = blueprint.spec.network_profile
    flags = {
        **client_flags(_KUBECONFIG_FILE),
        **REQUEST_HEADERS,
        "allocate-node-cidrs": "true",
        "cluster-name": blueprint.name,
        "cluster-cidr": ",".join(network.pod_cidrs),
        "service-cluster-ip-range": ",".join(network.service_cidrs),
        "controllers": "*,bootstrapsigner,tokencleaner",
        "use-service-account-credentials": "true",
        "client-ca-file": f"{PKI_FOLDER}/ca.crt",
        "root-ca-file": f"{PKI_FOLDER}/ca.crt",
        "cluster-signing-cert-file": f"{PKI_FOLDER}/{reserved.OWN_FOLDER}/tls.crt",
        "cluster-signing-key-file": f"{PKI_FOLDER}/ca.key",
        "service-account-private-key-file": f"{PKI_FOLDER}/sa.key",
    }
    given = blueprint.spec.control_plane.deployment.extra_args.controller_manager
    return join_flags(flags | election_flags(given), given)

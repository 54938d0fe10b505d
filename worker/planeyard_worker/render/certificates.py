"""Which leaf certificates a control plane needs, and who signs each."""

from enum import StrEnum
from ipaddress import ip_network

from planeyard_core.pki.certificates import KeyPair, Subject
from planeyard_core.pki.identity import Identity
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint

ADMIN_GROUP = "kubeadm:cluster-admins"
KONNECTIVITY_USER = "system:konnectivity-server"


class LeafName(StrEnum):
    API_SERVER = "apiserver"
    KUBELET_CLIENT = "apiserver-kubelet-client"
    FRONT_PROXY_CLIENT = "front-proxy-client"
    ADMIN = "admin"
    SUPER_ADMIN = "super-admin"
    CONTROLLER_MANAGER = "controller-manager"
    SCHEDULER = "scheduler"
    DATASTORE = "datastore"
    KONNECTIVITY = "konnectivity"


CLIENTS = {
    LeafName.KUBELET_CLIENT: Subject("kube-apiserver-kubelet-client"),
    LeafName.ADMIN: Subject("kubernetes-admin", ADMIN_GROUP),
    LeafName.SUPER_ADMIN: Subject("kubernetes-super-admin", "system:masters"),
    LeafName.CONTROLLER_MANAGER: Subject("system:kube-controller-manager"),
    LeafName.SCHEDULER: Subject("system:kube-scheduler"),
}


def wanted_leaves(blueprint: Blueprint, addresses: Addresses, identity: Identity) -> dict[str, tuple[KeyPair, Subject]]:
    ca, issuer = identity.cas[0], blueprint.storage.access.issuer
    server = Subject("kube-apiserver", server_names=_server_names(blueprint, addresses), client=False)
    leaves: dict[str, tuple[KeyPair, Subject]] = {
        **{name: (ca, subject) for name, subject in CLIENTS.items()},
        LeafName.API_SERVER: (ca, server),
        LeafName.FRONT_PROXY_CLIENT: (identity.front_proxy_cas[0], Subject("front-proxy-client")),
        **({LeafName.DATASTORE: (issuer, Subject(blueprint.storage.user))} if issuer else {}),
    }
    if addresses.tunnel:
        # Its own, so that the sidecar needs no key of the API server's.
        outer = (addresses.cluster_ip, addresses.host, addresses.advertised, addresses.public_host)
        names = {addresses.tunnel[0], *outer, *blueprint.spec.network_profile.cert_sans}
        leaves[LeafName.KONNECTIVITY] = (ca, Subject(KONNECTIVITY_USER, server_names=tuple(sorted(names))))
    return leaves


def _server_names(blueprint: Blueprint, addresses: Addresses) -> tuple[str, ...]:
    network = blueprint.spec.network_profile
    names = {
        "localhost",
        "127.0.0.1",
        blueprint.name,
        blueprint.service_name,
        f"{blueprint.service_name}.cluster.local",
        "kubernetes",
        "kubernetes.default",
        "kubernetes.default.svc",
        f"kubernetes.default.svc.{network.cluster_domain}",
        str(ip_network(network.service_cidr)[1]),
        addresses.cluster_ip,
        addresses.host,
        addresses.advertised,
        addresses.public_host,
        *network.cert_sans,
    }
    return tuple(sorted(names))

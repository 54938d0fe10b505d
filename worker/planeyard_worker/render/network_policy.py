"""A tenant's webhooks can make its API server dial anything, so its pods may reach only what is listed here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planeyard_core.models.base import Document
from planeyard_worker.render.blueprint import Blueprint

_NOT_PUBLIC = {
    "0.0.0.0/0": [
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.0.0.0/24",
        "192.168.0.0/16",
        "198.18.0.0/15",
        "224.0.0.0/3",
    ],
    # Teredo and 6to4 addresses can embed a private IPv4 one.
    "2000::/3": ["2001::/32", "2002::/16"],
}


@dataclass(frozen=True, order=True)
class DataStorePeer:
    """Names an address, or the namespace of a datastore behind a Service, since policies never see a cluster IP."""

    port: int
    cidr: str = ""
    namespace: str = ""


def render_network_policy(
    blueprint: Blueprint, datastore: Iterable[DataStorePeer], plan_cidrs: Sequence[str]
) -> Document:
    egress: list[Document] = [
        {"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]},
        *({"to": [_peer(peer)], "ports": [{"protocol": "TCP", "port": peer.port}]} for peer in sorted(datastore)),
        {"to": [{"ipBlock": {"cidr": cidr, "except": private}} for cidr, private in _NOT_PUBLIC.items()]},
    ]
    additional = blueprint.spec.control_plane.service.additional_ports
    ours = (("TCP", port) for port in blueprint.spec.listening_ports.values())
    served = dict.fromkeys([*ours, *((port.protocol, port.target_port) for port in additional)])
    if plan_cidrs:
        egress.append({"to": [{"ipBlock": {"cidr": cidr}} for cidr in plan_cidrs]})
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": blueprint.metadata("network-policy"),
        "spec": {
            "podSelector": {"matchLabels": blueprint.selector},
            "policyTypes": ["Ingress", "Egress"],
            "ingress": [{"ports": [{"protocol": protocol, "port": port} for protocol, port in served]}],
            "egress": egress,
        },
    }


def _peer(peer: DataStorePeer) -> Document:
    if peer.namespace:
        return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": peer.namespace}}}
    return {"ipBlock": {"cidr": peer.cidr}}

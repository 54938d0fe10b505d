"""A tenant's webhooks can make its API server dial anything, so its pods may reach only what is listed here."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from planeyard_core.models.base import Document
from planeyard_core.network import AZURE_PLATFORM, collapsed, is_within
from planeyard_core.spec.reserved import CONTROLLER_MANAGER_PORT, PROXY_PORT, SCHEDULER_PORT
from planeyard_worker.render.blueprint import Blueprint

PRIVATE = ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")
_UNICAST = ("0.0.0.0/0", "2000::/3")
_NOT_PUBLIC = (
    *PRIVATE,
    *("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "192.0.0.0/24", "198.18.0.0/15", "224.0.0.0/3"),
    str(AZURE_PLATFORM),
    # Teredo and 6to4 addresses can embed a private IPv4 one.
    *("2001::/32", "2002::/16"),
)
_METRICS_PORTS = (CONTROLLER_MANAGER_PORT, SCHEDULER_PORT)
DNS_PORT, DNS_PROTOCOLS = 53, ("UDP", "TCP")


def render_network_policy(blueprint: Blueprint, egress: list[Document], scrapers: Sequence[Document] = ()) -> Document:
    additional = blueprint.spec.control_plane.service.additional_ports
    ours = [*blueprint.spec.listening_ports.values(), *([PROXY_PORT] if blueprint.proxy_hostname else [])]
    served = dict.fromkeys(
        [*(("TCP", port) for port in ours), *((port.protocol, port.target_port) for port in additional)]
    )
    ingress: list[Document] = [{"ports": [{"protocol": protocol, "port": port} for protocol, port in served]}]
    if scrapers:
        ingress.append(
            {"from": list(scrapers), "ports": [{"protocol": "TCP", "port": port} for port in _METRICS_PORTS]}
        )
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": blueprint.metadata("network-policy"),
        "spec": {
            "podSelector": {"matchLabels": blueprint.selector},
            "policyTypes": ["Ingress", "Egress"],
            "ingress": [] if blueprint.is_rehearsal else ingress,
            "egress": egress,
        },
    }


def scraper_peers(namespaces: Iterable[str], cidrs: Iterable[str]) -> list[Document]:
    named = ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}} for name in namespaces)
    return [*named, *ip_blocks(cidrs)]


def egress_rules(
    dns: list[Document], datastore: list[Document], closed: Sequence[str], plan_cidrs: Sequence[str] = ()
) -> list[Document]:
    """`dns` is empty while the cluster's resolvers are not known. `closed` is what is left out of the public ranges."""
    rules = [*datastore, *([{"to": public}] if (public := _public(tuple(closed))) else [])]
    if plan_cidrs:
        rules.append({"to": ip_blocks(plan_cidrs)})
    return [*(dns or _dns_anywhere(rules)), *rules]


def datastore_only_rules(dns: list[Document], datastore: list[Document]) -> list[Document]:
    return [*(dns or _dns_anywhere(datastore)), *datastore]


def rule_for(peers: list[Document], port: int | str, protocols: Iterable[str] = ("TCP",)) -> list[Document]:
    """Returns no rule for no peers, since a rule without any would allow every destination."""
    return [{"to": peers, "ports": [{"protocol": one, "port": port} for one in protocols]}] if peers else []


def ip_blocks(cidrs: Iterable[str], left_out: Iterable[str] = ()) -> list[Document]:
    holes, blocks = collapsed(left_out), []
    for cidr in (cidr for cidr in cidrs if not any(is_within(cidr, hole) for hole in holes)):
        inside = [hole for hole in holes if is_within(hole, cidr)]
        blocks.append({"ipBlock": {"cidr": cidr, **({"except": inside} if inside else {})}})
    return blocks


@lru_cache(maxsize=4)
def _public(closed: tuple[str, ...]) -> list[Document]:
    return ip_blocks(_UNICAST, (*_NOT_PUBLIC, *closed))


def _dns_anywhere(others: list[Document]) -> list[Document]:
    """Amazon's policy agent denies every port of a range under `except`, unless a rule names that very range."""
    holes = (hole for rule in others for peer in rule["to"] for hole in peer.get("ipBlock", {}).get("except", ()))
    named = rule_for(ip_blocks(dict.fromkeys(holes)), DNS_PORT, DNS_PROTOCOLS)
    return [{"ports": [{"protocol": one, "port": DNS_PORT} for one in DNS_PROTOCOLS]}, *named]

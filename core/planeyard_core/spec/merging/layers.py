"""Puts the effective spec together from the pinned defaults, the plan and what the caller gave."""

import json
from functools import cache, lru_cache
from ipaddress import ip_network
from typing import Any
from uuid import UUID

from pydantic_core import to_json

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.addons import AddonsSpec
from planeyard_core.spec.merging.named_lists import with_plans_items
from planeyard_core.spec.merging.switches import overruled_switches, without_switches
from planeyard_core.spec.network import NetworkProfile
from planeyard_core.spec.part import Part

REPLICAS = "controlPlane.deployment.replicas"
VERSION_FIELD = "kubernetes.version"
SERVICE_TYPE = "controlPlane.service.serviceType"
# Only the defaults have the next three keys. This is the address of a tenant that ends up with NodePort and names none.
NODE_PORT_ADDRESS = "nodePortAddress"
# This is the `controlPlane.gateway` of a tenant that ends up with no other way to be reached.
CLUSTER_GATEWAY = "clusterGateway"
# If this is true, a LoadBalancer's ports are chosen as those of a NodePort Service are.
OWN_BALANCER_PORTS = "ownBalancerPorts"
_GATEWAY = "controlPlane.gateway"
_MOST_REMEMBERED_BYTES = 16 * 1024

LOAD_BALANCER_OPTIONS = (
    "controlPlane.service.allocateLoadBalancerNodePorts",
    "networkProfile.loadBalancerClass",
    "networkProfile.loadBalancerSourceRanges",
)
# Even a Service type of ClusterIP counts, since whoever asks for that does not want the tenant published.
_OWN_WAYS_IN = (
    *(SERVICE_TYPE, "controlPlane.ingress", "networkProfile.address", "networkProfile.advertiseAddress"),
    *LOAD_BALANCER_OPTIONS,
)
# A layer that has the key takes these out of the layers below, since they would contradict it.
_SUPERSEDES = {
    "controlPlane.ingress": ("controlPlane.gateway",),
    "controlPlane.gateway": ("controlPlane.ingress",),
    "controlPlane.deployment.strategy": ("controlPlane.deployment.strategy",),
    "networkProfile.serviceCidr": ("networkProfile.serviceCidrs", "networkProfile.dnsServiceIPs"),
    "networkProfile.serviceCidrs": ("networkProfile.dnsServiceIPs",),
    "networkProfile.podCidr": ("networkProfile.podCidrs",),
}


def current_defaults() -> Document:
    """Returns this release's defaults, without what the management cluster adds to them."""
    return merge({}, json.loads(_release_defaults()))


@cache
def _release_defaults() -> str:
    off = {name: {"enabled": False} for name in AddonsSpec.wire_names()}
    everything = TenantControlPlaneSpec.parse({"addons": off}).model_dump(mode="json")
    return json.dumps(_compact(TenantControlPlaneSpec.parse(everything)))


def effective_spec(defaults: Document, plan: Document, spec: Document, tenant_id: UUID) -> TenantControlPlaneSpec:
    """Merges the layers. Derived fields are filled in and empty ones are left out, so equal specs compare equal.

    Tenants with the same layers share the result, so nothing in it may be changed.
    """
    layers = to_json([defaults, plan, spec])
    combine = _combine if len(layers) > _MOST_REMEMBERED_BYTES else _combine_once
    return combine(layers, str(tenant_id) if b"{id}" in layers else "")


def _combine(layers: bytes, tenant_id: str) -> TenantControlPlaneSpec:
    defaults, plan, spec = json.loads(layers)
    merged = without_switches(_over(_over(defaults, plan), with_plans_items(spec, plan)))
    if gateway := merged.pop(CLUSTER_GATEWAY, None):
        merged = merge(merged, _through_cluster_gateway(gateway, _over(plan, spec)))
    if (address := merged.pop(NODE_PORT_ADDRESS, None)) and at_path(merged, SERVICE_TYPE) == "NodePort":
        merged = merge(nested("networkProfile.address", address), merged)
    merged.pop(OWN_BALANCER_PORTS, None)
    merged = _replace_in_hostnames(merged, "{id}", tenant_id)
    parsed = TenantControlPlaneSpec.parse(merged, "spec")
    document = merge(_compact(parsed), {"networkProfile": _ranges(parsed.network_profile)})
    for port in at_path(document, "controlPlane.service.additionalPorts") or ():
        port.setdefault("protocol", "TCP")
        port.setdefault("targetPort", port["port"])
    return TenantControlPlaneSpec.parse(document, "spec")


_combine_once = lru_cache(maxsize=256)(_combine)


def _through_cluster_gateway(gateway: Document, chosen: Document) -> Document:
    """Returns what puts a tenant on the gateway, or nothing if it or its plan has chosen another way in."""
    own = at_path(chosen, _GATEWAY)
    if own.get("parentRefs") if own is not None else any(at_path(chosen, path) is not None for path in _OWN_WAYS_IN):
        return {}
    route = merge(gateway, own or {}, {"parentRefs": gateway["parentRefs"]})
    if ":" not in route["hostname"] and (port := gateway["hostname"].partition(":")[2]):
        route["hostname"] += f":{port}"
    return merge(nested(_GATEWAY, route), nested(SERVICE_TYPE, at_path(chosen, SERVICE_TYPE) or "ClusterIP"))


def with_id_placeholder(spec: Document, tenant_id: UUID) -> Document:
    """Puts `{id}` back into the hostname, so that the spec suits another tenant too."""
    return _replace_in_hostnames(spec, str(tenant_id), "{id}")


def _replace_in_hostnames(spec: Document, old: str, new: str) -> Document:
    for route in ("ingress", "gateway"):
        if hostname := at_path(spec, path := f"controlPlane.{route}.hostname"):
            spec = merge(spec, nested(path, hostname.replace(old, new)))
    return spec


def default_dns_addresses(service_cidrs: list[str]) -> list[str]:
    networks = [ip_network(cidr) for cidr in service_cidrs]
    return [str(network[min(10 if network.version == 4 else 16, network.num_addresses - 1)]) for network in networks]


def _over(lower: Document, upper: Document) -> Document:
    dropped = [path for key, paths in _SUPERSEDES.items() if at_path(upper, key) is not None for path in paths]
    dropped += overruled_switches(upper)
    if at_path(upper, SERVICE_TYPE) not in (None, "LoadBalancer"):
        dropped += LOAD_BALANCER_OPTIONS
    return merge(lower, *(nested(path, None) for path in dropped if at_path(lower, path) is not None), upper)


def _ranges(network: NetworkProfile) -> Document:
    services, pods = network.service_cidrs or [network.service_cidr], network.pod_cidrs or [network.pod_cidr]
    return {
        "serviceCidr": services[0],
        "serviceCidrs": services,
        "podCidr": pods[0],
        "podCidrs": pods,
        "dnsServiceIPs": network.dns_service_ips or default_dns_addresses(services),
    }


def _compact(part: Part) -> Document:
    """Returns the part without its empty fields.

    An empty optional object stays, since its presence can have a meaning.
    """
    document, given = {}, part.document()
    for name, field in type(part).model_fields.items():
        if field.alias in given:
            inner = getattr(part, name)
            value: Any = _compact(inner) if isinstance(inner, Part) else given[field.alias]
            is_emptied = value == [] and field.default
            if value not in ("", [], {}) or is_emptied or (isinstance(inner, Part) and field.default is None):
                document[str(field.alias)] = value
    return document

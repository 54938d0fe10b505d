"""Reads from the Gateways that a route names which ports lead to it."""

from planeyard_core.models.base import Document
from planeyard_core.network import split_host_port
from planeyard_core.spec.reserved import KONNECTIVITY
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube import kinds
from planeyard_worker.render.routes import listeners_for


def gateway_of(current: Pass, reference: Document) -> Document | None:
    """Returns the Gateway that an item of `parentRefs` names. It is read once in a pass."""
    if reference.get("kind", "Gateway") != "Gateway":
        return None
    path = kinds.GATEWAY.path(reference.get("namespace", current.plane.namespace), reference["name"])
    if path not in current.gateways:
        current.gateways[path] = current.cluster.get(path)
    return current.gateways[path]


def listener_port(current: Pass) -> int | None:
    """Returns the port at which the tenant's Gateway is dialled, if it has one and its hostname does not say."""
    spec, endpoint = current.blueprint.spec, current.plane.endpoint
    if not (route := spec.control_plane.gateway) or route.port:
        return None
    ports = [
        listener["port"]
        for reference in (parent.document() for parent in route.parent_refs)
        for listener in listeners_for(gateway_of(current, reference), reference, route.host)
        if listener["name"] != KONNECTIVITY
    ]
    host, served = split_host_port(endpoint.removeprefix("https://")) if endpoint else (None, None)
    # Kubeconfigs name the port that was served, so that one stays while it can, and while the Gateway is missing.
    # If nodes have joined by it, it works whatever the listeners say, as through a load balancer that maps ports.
    if host == route.host and (served in ports or not ports or current.plane.nodes):
        return served
    return spec.network_profile.port if spec.network_profile.port in ports else next(iter(ports), None)

"""Writes the Ingress or the TLSRoute, and reads what its controller has made of it."""

from collections.abc import Iterator

from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import ROUTE_READY, ConditionState
from planeyard_core.models.merge import at_path
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import NotOursError, RefusedError
from planeyard_worker.reconciler.objects import name_taken, write_or_remove
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.routes import render_ingress, render_tls_route, render_tunnel_route, tunnel_route_name

_API_MISSING = ConditionState(
    False,
    "GatewayApiMissing",
    "The management cluster does not serve gateway.networking.k8s.io/v1 TLSRoute. Install Gateway API 1.5 or later.",
)


def write_route(current: Pass, blueprint: Blueprint) -> ConditionState | None:
    """Returns the reason if the route cannot be written. One that only awaits its controller holds nothing up."""
    found = current.found
    try:
        ingress = write_or_remove(current, kinds.INGRESS, render_ingress(blueprint))
        tls_route = write_or_remove(current, kinds.TLS_ROUTE, render_tls_route(blueprint))
        tunnel = write_or_remove(current, kinds.TLS_ROUTE, render_tunnel_route(blueprint), tunnel_route_name(blueprint))
    except NotOursError as error:
        fault, found.retry = name_taken(error), True
    except RefusedError as error:
        if error.status == 404 and blueprint.spec.control_plane.gateway:
            fault = _API_MISSING
        else:
            fault, found.retry = ConditionState(False, "RouteRefused", f"The route was refused: {error}"), True
    else:
        found.route, found.tunnel_route = ingress or tls_route, tunnel
        for route in filter(None, (tls_route, tunnel)):
            found.gateway_ports[route["metadata"]["name"]] = sorted(set(_listener_ports(current, route)))
        verdicts = [_verdict(route) for route in (found.route, tunnel) if route]
        found.verdicts[ROUTE_READY] = min(verdicts, key=lambda verdict: verdict.holds, default=None)
        return None
    found.verdicts[ROUTE_READY] = fault
    return fault


def _verdict(route: Document) -> ConditionState:
    parents = at_path(route, "status.parents") or ()
    if at_path(route, "status.loadBalancer.ingress") or any(_is(parent, "Accepted") for parent in parents):
        return ConditionState(True, "Routed", f"A controller has taken the {route['kind']}.")
    objections = (c for parent in parents for c in parent.get("conditions", ()) if c["status"] == "False")
    if objection := next(objections, None):
        cause = clip(objection.get("message") or objection["reason"], 500)
        return ConditionState(False, "RouteRefused", f"The Gateway does not accept the route: {cause}")
    return ConditionState(False, "RoutePending", f"No controller has reported on the {route['kind']} yet.")


def _listener_ports(current: Pass, route: Document) -> Iterator[int]:
    for parent in at_path(route, "status.parents") or ():
        reference = parent["parentRef"]
        if reference.get("kind", "Gateway") != "Gateway" or not _is(parent, "Accepted"):
            continue
        namespace = reference.get("namespace", route["metadata"]["namespace"])
        gateway = current.cluster.get(kinds.GATEWAY.path(namespace, reference["name"]))
        if gateway and _is(gateway.get("status", {}), "Programmed"):
            for listener in gateway["spec"]["listeners"]:
                named = reference.get("sectionName") in (None, listener["name"])
                if named and reference.get("port") in (None, listener["port"]) and listener["protocol"] == "TLS":
                    yield listener["port"]


def _is(status: Document, condition: str) -> bool:
    return any(c["type"] == condition and c["status"] == "True" for c in status.get("conditions", ()))

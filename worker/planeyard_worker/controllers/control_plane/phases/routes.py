"""Writes the Ingress or the TLSRoute, and reads what its controller has made of it."""

from collections.abc import Iterator

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path
from planeyard_worker.controllers.control_plane.objects import name_taken, write_or_remove
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.controllers.control_plane.status.conditions import has_condition
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import NotOursError, RefusedError
from planeyard_worker.render.routes import render_ingress, render_tls_route, render_tunnel_route, tunnel_route_name
from planeyard_worker.runtime.result import DONE, FAILED, Result

_API_MISSING = ConditionState(
    False,
    "GatewayApiMissing",
    "The management cluster does not serve gateway.networking.k8s.io/v1 TLSRoute. Install Gateway API 1.5 or later.",
)


def write_routes(current: Pass) -> Result:
    """A route that cannot be written does not end the pass, since the rest can still be repaired."""
    observed, blueprint = current.observed, current.blueprint
    try:
        ingress = write_or_remove(current, kinds.INGRESS, render_ingress(blueprint))
        tls_route = write_or_remove(current, kinds.TLS_ROUTE, render_tls_route(blueprint))
        tunnel = write_or_remove(current, kinds.TLS_ROUTE, render_tunnel_route(blueprint), tunnel_route_name(blueprint))
    except NotOursError as error:
        observed.route_fault = name_taken(error)
        return FAILED
    except RefusedError as error:
        if error.status == 404 and blueprint.spec.control_plane.gateway:
            # The dispatcher notices when the Gateway API is installed.
            observed.route_fault = _API_MISSING
            return DONE
        observed.route_fault = ConditionState(False, "RouteRefused", f"The route was refused: {error}")
        return FAILED
    observed.route, observed.tunnel_route, observed.routes_written = ingress or tls_route, tunnel, True
    for route in filter(None, (tls_route, tunnel)):
        observed.gateway_ports[route["metadata"]["name"]] = sorted(set(_listener_ports(current, route)))
    return DONE


def _listener_ports(current: Pass, route: Document) -> Iterator[int]:
    for parent in at_path(route, "status.parents") or ():
        reference = parent["parentRef"]
        if reference.get("kind", "Gateway") != "Gateway" or not has_condition(parent, "Accepted"):
            continue
        namespace = reference.get("namespace", route["metadata"]["namespace"])
        gateway = current.cluster.get(kinds.GATEWAY.path(namespace, reference["name"]))
        if gateway and has_condition(gateway.get("status", {}), "Programmed"):
            for listener in gateway["spec"]["listeners"]:
                named = reference.get("sectionName") in (None, listener["name"])
                if named and reference.get("port") in (None, listener["port"]) and listener["protocol"] == "TLS":
                    yield listener["port"]

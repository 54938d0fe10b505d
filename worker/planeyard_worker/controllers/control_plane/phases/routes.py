"""Writes the Ingress or the TLSRoutes, and reads what their controller has made of them."""

from collections.abc import Iterator

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path
from planeyard_core.workflows.schemas import Stage
from planeyard_worker.controllers.control_plane.gateways import gateway_of
from planeyard_worker.controllers.control_plane.objects import name_taken, owned_objects, write_or_remove
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.controllers.control_plane.status.routes import has_condition
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import NotOursError, RefusedError
from planeyard_worker.render.routes import listeners_for, render_routes
from planeyard_worker.render.service import proxy_service_name, render_proxy_service
from planeyard_worker.runtime.result import DONE, FAILED, Result

_API_MISSING = ConditionState(
    False,
    "GatewayApiMissing",
    "The management cluster does not serve gateway.networking.k8s.io/v1 TLSRoute. Install Gateway API 1.5 or later.",
)


def write_routes(current: Pass) -> Result:
    """A route that cannot be written does not end the pass, since the rest can still be repaired."""
    observed = current.observed
    # Whatever follows routes in DNS must not send clients here before the pods serve.
    if current.is_arriving and current.workflow and current.workflow.stage == Stage.STARTING:
        return DONE
    try:
        observed.routes = _write(current)
    except NotOursError as error:
        observed.route_fault = name_taken(error)
        return FAILED
    except RefusedError as error:
        if error.status == 404 and current.blueprint.spec.control_plane.gateway:
            # The dispatcher notices when the Gateway API is installed.
            observed.route_fault = _API_MISSING
            return DONE
        observed.route_fault = ConditionState(False, "RouteRefused", f"The route was refused: {error}")
        return FAILED
    observed.routes_written = True
    for route in (route for route in observed.routes.values() if route["kind"] == kinds.TLS_ROUTE.name):
        observed.gateway_ports[route["metadata"]["name"]] = sorted(set(_listener_ports(current, route)))
    return DONE


def _write(current: Pass) -> dict[str, Document]:
    blueprint, wanted = current.blueprint, render_routes(current.blueprint)
    found = (live for kind in (kinds.INGRESS, kinds.TLS_ROUTE) for live in owned_objects(current, kind).values())
    present = {kinds.path_of(live): live for live in found}
    # The Service is removed before the routes, so where there are none it need not be looked for.
    if wanted or present:
        write_or_remove(current, kinds.SERVICE, render_proxy_service(blueprint), proxy_service_name(blueprint))
    written = {
        backend: current.cluster.apply_over(manifest, present.pop(kinds.path_of(manifest), None))
        for backend, manifest in wanted.items()
    }
    for live in present.values():
        current.cluster.delete(live)
    return written


def _listener_ports(current: Pass, route: Document) -> Iterator[int]:
    for parent in at_path(route, "status.parents") or ():
        gateway = gateway_of(current, parent["parentRef"]) if has_condition(parent, "Accepted") else None
        if gateway and has_condition(gateway.get("status", {}), "Programmed"):
            host = route["spec"]["hostnames"][0]
            yield from (listener["port"] for listener in listeners_for(gateway, parent["parentRef"], host))

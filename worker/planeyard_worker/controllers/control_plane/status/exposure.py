"""The parts of the resource's status that tell how a port is reached."""

from typing import Any

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.spec import resource
from planeyard_worker.controllers.control_plane.state import Observed


def service_status(service: Document, port: int) -> resource.ServiceStatus:
    conditions = at_path(service, "status.conditions")
    return resource.ServiceStatus(**_shared(service), port=port, conditions=conditions)


def route_status(observed: Observed, route: Document | None) -> dict[str, Any]:
    if route is None:
        return {}
    if route["kind"] == "Ingress":
        return {"ingress": resource.IngressStatus(**_shared(route))}
    name, host = route["metadata"]["name"], route["spec"]["hostnames"][0]
    points = [
        resource.AccessPoint(type="Hostname", value=f"https://{host}:{port}", port=port)
        for port in observed.gateway_ports.get(name, ())
    ]
    parents, reference = at_path(route, "status.parents") or [], resource.RouteReference(name=name)
    return {"gateway": resource.GatewayStatus(route_ref=reference, parents=parents, access_points=points)}


def _shared(live: Document) -> dict[str, Any]:
    entries = at_path(live, "status.loadBalancer.ingress") or ()
    balancer = {"ingress": [{k: v for k, v in entry.items() if k != "ports"} for entry in entries]} if entries else {}
    return {"name": live["metadata"]["name"], "namespace": live["metadata"]["namespace"], "load_balancer": balancer}

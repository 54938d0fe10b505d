"""Renders an Ingress or TLSRoutes. Either has to pass TLS through, since clients log in with certificates."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from planeyard_core.models.base import Document
from planeyard_core.spec.exposure import GatewaySpec, IngressSpec
from planeyard_core.spec.reserved import API_SERVER_PORT_NAME, KONNECTIVITY, PROXY, PROXY_PORT
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.service import proxy_service_name

# These are the component label of each backend's TLSRoute, and what its name has after the resource's.
_TLS_ROUTES = {
    API_SERVER_PORT_NAME: ("gateway_routes", ""),
    KONNECTIVITY: ("konnectivity_gateway_routes", "-konnectivity"),
    PROXY: (PROXY, f"-{PROXY}"),
}


class _Backend(NamedTuple):
    host: str
    service: str
    port: int


def render_routes(blueprint: Blueprint) -> dict[str, Document]:
    """Returns each route by the name of the container that it leads to. One Ingress serves all, as the API server's."""
    spec = blueprint.spec
    if not (route := spec.control_plane.route):
        return {}
    backends = {API_SERVER_PORT_NAME: _Backend(route.host, blueprint.name, blueprint.port)}
    if spec.konnectivity:
        port = spec.konnectivity.server.port
        backends[KONNECTIVITY] = _Backend(spec.tunnel_hostname or route.host, blueprint.name, port)
    if blueprint.proxy_hostname:
        backends[PROXY] = _Backend(blueprint.proxy_hostname, proxy_service_name(blueprint), PROXY_PORT)
    if isinstance(route, IngressSpec):
        return {API_SERVER_PORT_NAME: _ingress(blueprint, route, list(backends.values()))}
    return {name: _tls_route(blueprint, route, name, backend) for name, backend in backends.items()}


def _ingress(blueprint: Blueprint, ingress: IngressSpec, backends: list[_Backend]) -> Document:
    chosen = {"ingressClassName": ingress.ingress_class_name} if ingress.ingress_class_name else {}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": blueprint.metadata("ingress", extra=ingress.additional_metadata),
        "spec": {**chosen, "rules": [_rule(backend) for backend in backends]},
    }


def _rule(backend: _Backend) -> Document:
    target = {"service": {"name": backend.service, "port": {"number": backend.port}}}
    return {"host": backend.host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": target}]}}


def _tls_route(blueprint: Blueprint, gateway: GatewaySpec, name: str, backend: _Backend) -> Document:
    (component, suffix), parents = _TLS_ROUTES[name], [parent.document() for parent in gateway.parent_refs]
    if name == KONNECTIVITY and not gateway.shared_port:
        listener = {"sectionName": KONNECTIVITY, "port": backend.port}
        parents = list({(one.get("namespace"), one["name"]): one | listener for one in parents}.values())
    rules = [{"backendRefs": [{"name": backend.service, "port": backend.port}]}]
    return {
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "TLSRoute",
        "metadata": blueprint.metadata(component, blueprint.name + suffix, gateway.additional_metadata),
        "spec": {"hostnames": [backend.host], "parentRefs": parents, "rules": rules},
    }


def listeners_for(gateway: Document | None, reference: Document, host: str) -> Iterator[Document]:
    for listener in gateway["spec"]["listeners"] if gateway else ():
        is_named = reference.get("sectionName") in (None, listener["name"])
        is_named &= reference.get("port") in (None, listener["port"])
        is_passthrough = listener["protocol"] == "TLS" and listener.get("tls", {}).get("mode") == "Passthrough"
        if is_named and is_passthrough and fnmatchcase(host, listener.get("hostname", "*")):
            yield listener

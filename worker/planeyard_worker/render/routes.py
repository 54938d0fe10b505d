"""Renders an Ingress or a TLSRoute. Either has to pass TLS through, since clients log in with certificates."""

from planeyard_core.models.base import Document
from planeyard_core.spec.exposure import GatewaySpec
from planeyard_core.spec.reserved import KONNECTIVITY
from planeyard_worker.render.blueprint import Blueprint


def render_ingress(blueprint: Blueprint) -> Document | None:
    ingress = blueprint.spec.control_plane.ingress
    if ingress is None:
        return None
    rules = [_rule(ingress.host, blueprint.name, blueprint.port)]
    if tunnel := blueprint.spec.tunnel_hostname:
        rules.append(_rule(tunnel, blueprint.name, blueprint.spec.listening_ports[KONNECTIVITY]))
    chosen = {"ingressClassName": ingress.ingress_class_name} if ingress.ingress_class_name else {}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": blueprint.metadata("ingress", extra=ingress.additional_metadata),
        "spec": {**chosen, "rules": rules},
    }


def _rule(host: str, service: str, port: int) -> Document:
    backend = {"service": {"name": service, "port": {"number": port}}}
    return {"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}


def render_tls_route(blueprint: Blueprint) -> Document | None:
    gateway = blueprint.spec.control_plane.gateway
    if gateway is None:
        return None
    metadata = blueprint.metadata("gateway_routes", extra=gateway.additional_metadata)
    parents = [parent.document() for parent in gateway.parent_refs]
    return _tls_route(metadata, gateway, parents, {"name": blueprint.name, "port": blueprint.port})


def tunnel_route_name(blueprint: Blueprint) -> str:
    return blueprint.name_of("konnectivity")


def render_tunnel_route(blueprint: Blueprint) -> Document | None:
    gateway, port = blueprint.spec.control_plane.gateway, blueprint.spec.listening_ports.get(KONNECTIVITY)
    if gateway is None or port is None:
        return None
    name, listener = tunnel_route_name(blueprint), {"sectionName": KONNECTIVITY, "port": port}
    metadata = blueprint.metadata("konnectivity_gateway_routes", name, gateway.additional_metadata)
    parents = {(parent.namespace, parent.name): parent.document() | listener for parent in gateway.parent_refs}
    return _tls_route(metadata, gateway, list(parents.values()), {"name": blueprint.name, "port": port})


def _tls_route(metadata: Document, gateway: GatewaySpec, parents: list[Document], backend: Document) -> Document:
    return {
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "TLSRoute",
        "metadata": metadata,
        "spec": {"hostnames": [gateway.host], "parentRefs": parents, "rules": [{"backendRefs": [backend]}]},
    }

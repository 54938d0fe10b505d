"""An Ingress or a TLSRoute. Either has to pass TLS through, since clients log in with certificates."""

from planeyard_core.models.base import Document
from planeyard_worker.render.blueprint import Blueprint


def render_ingress(blueprint: Blueprint) -> Document | None:
    ingress = blueprint.spec.control_plane.ingress
    if ingress is None:
        return None
    backend = {"service": {"name": blueprint.name, "port": {"number": blueprint.port}}}
    rule = {"host": ingress.host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    chosen = {"ingressClassName": ingress.ingress_class_name} if ingress.ingress_class_name else {}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": blueprint.metadata("ingress", extra=ingress.additional_metadata),
        "spec": {**chosen, "rules": [rule]},
    }


def render_tls_route(blueprint: Blueprint) -> Document | None:
    gateway = blueprint.spec.control_plane.gateway
    if gateway is None:
        return None
    return {
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "TLSRoute",
        "metadata": blueprint.metadata("gateway_routes", extra=gateway.additional_metadata),
        "spec": {
            "hostnames": [gateway.host],
            "parentRefs": [parent.document() for parent in gateway.parent_refs],
            "rules": [{"backendRefs": [{"name": blueprint.name, "port": blueprint.port}]}],
        },
    }

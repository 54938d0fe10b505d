"""Where the tenant's own `kubernetes` Service leads. The API server's reconciler for this is off."""

from planeyard_core.models.base import Document
from planeyard_core.network import family_of
from planeyard_worker.addons import parts


def render_endpoints(address: str, port: int) -> list[Document]:
    ports = [{"name": "https", "port": port, "protocol": "TCP"}]
    subsets = [{"addresses": [{"ip": address}], "ports": ports}]
    endpoints = parts.manifest("v1", "Endpoints", "kubernetes", parts.DEFAULT, subsets=subsets)
    endpoint_slice = parts.manifest(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "kubernetes",
        parts.DEFAULT,
        addressType=f"IPv{family_of(address)}",
        endpoints=[{"addresses": [address], "conditions": {"ready": True}}],
        ports=ports,
    )
    return [
        parts.labelled(endpoints, {"endpointslice.kubernetes.io/skip-mirror": "true"}),
        parts.labelled(endpoint_slice, {"kubernetes.io/service-name": "kubernetes"}),
    ]

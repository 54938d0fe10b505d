from planeyard_core.models.base import Document
from planeyard_worker.render.blueprint import Blueprint


def render_service(blueprint: Blueprint, cluster_ip: str | None) -> Document:
    """`cluster_ip` asks for the address that kubeconfigs already name."""
    port = {"name": "kube-apiserver", "protocol": "TCP", "port": blueprint.port, "targetPort": blueprint.port}
    spec = {
        "type": blueprint.spec.control_plane.service.service_type,
        "selector": blueprint.selector,
        "ports": [port],
    }
    if cluster_ip:
        spec["clusterIP"] = cluster_ip
    return {"apiVersion": "v1", "kind": "Service", "metadata": blueprint.metadata("service"), "spec": spec}

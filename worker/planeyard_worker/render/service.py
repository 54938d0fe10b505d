"""Renders the Services in front of a control plane's pods."""

from planeyard_core.models.base import Document
from planeyard_core.network import family_of
from planeyard_core.spec.reserved import API_SERVER_PORT_NAME, PROXY, PROXY_PORT
from planeyard_worker.render.blueprint import Blueprint


def render_service(blueprint: Blueprint, cluster_ip: str | None) -> Document:
    """`cluster_ip` asks for the address that kubeconfigs already name."""
    service, network = blueprint.spec.control_plane.service, blueprint.spec.network_profile
    ours = blueprint.spec.listening_ports.items()
    ports: list[Document] = [{"name": name, "protocol": "TCP", "port": port, "targetPort": port} for name, port in ours]
    ports += [port.document() for port in service.additional_ports]
    for port in ports:
        if port["name"] in blueprint.node_ports:
            port["nodePort"] = blueprint.node_ports[port["name"]]
    is_external_ip = network.allow_address_as_external_ip and service.service_type != "LoadBalancer"
    has_ipv6 = any(family_of(cidr) == 6 for cidr in network.service_cidrs)
    spec = {
        "type": service.service_type,
        "selector": blueprint.selector,
        "ports": ports,
        "clusterIP": cluster_ip,
        "ipFamilyPolicy": "PreferDualStack" if has_ipv6 else None,
        # loadBalancerIP is never set, since some clouds reject it. They take an address as an annotation.
        "externalIPs": [network.address] if is_external_ip else None,
        "allocateLoadBalancerNodePorts": service.allocate_load_balancer_node_ports,
        "loadBalancerClass": network.load_balancer_class,
        "loadBalancerSourceRanges": list(dict.fromkeys([*sources, *blueprint.worker_cidrs]))
        if (sources := network.load_balancer_source_ranges)
        else None,
    }
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": blueprint.metadata("service", extra=service.additional_metadata),
        "spec": {key: value for key, value in spec.items() if value is not None},
    }


def proxy_service_name(blueprint: Blueprint) -> str:
    """The resource's own name may already be as long as a Service's can be."""
    return f"{PROXY}-{blueprint.tenant_id.hex[:12]}"


def render_proxy_service(blueprint: Blueprint) -> Document | None:
    """Renders the backend of the nodes' proxies. It is apart, so that it takes no node port and no load balancer."""
    if not blueprint.proxy_hostname:
        return None
    port = {"name": PROXY, "protocol": "TCP", "port": PROXY_PORT, "targetPort": PROXY_PORT}
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": blueprint.metadata(PROXY, proxy_service_name(blueprint)),
        "spec": {"selector": blueprint.selector, "ports": [port]},
    }


def node_ports_of(live: Document) -> dict[str, int]:
    """Returns a Service's node ports by name. Its only port is the API server's, whatever it is called."""
    ports = live["spec"].get("ports", ())
    return {
        port["name"] if len(ports) > 1 else API_SERVER_PORT_NAME: port["nodePort"]
        for port in ports
        if "nodePort" in port
    }

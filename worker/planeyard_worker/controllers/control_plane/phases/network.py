"""Writes the Service and the NetworkPolicy. The Service gives the addresses that everything else embeds."""

import re
from typing import NoReturn

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.control_planes.reservations import ENDPOINT_LOST, chosen_node_ports, reserve
from planeyard_core.models.base import Document
from planeyard_core.network import family_of, host_port
from planeyard_core.operations.repository import add_warnings
from planeyard_core.operations.schemas import OperationKind
from planeyard_worker.controllers.control_plane.gateways import listener_port
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass, require_not_deleting
from planeyard_worker.controllers.control_plane.status.conditions import LOAD_BALANCER_PENDING
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.ownership import we_own
from planeyard_worker.render.addresses import Addresses, addresses_of, load_balancer_of
from planeyard_worker.render.blueprint import Blueprint, tenant_of
from planeyard_worker.render.network_policy import (
    datastore_only_rules,
    egress_rules,
    render_network_policy,
    scraper_peers,
)
from planeyard_worker.render.service import render_service
from planeyard_worker.runtime.result import DONE, Result

_TRIES_FOR_OLD_ADDRESS = 5
# A node port that is taken has the same code as one that is out of range, so only the text tells them apart.
_NODE_PORT_TAKEN = re.compile(r"(\d+): provided port is already allocated")


def write_service(current: Pass) -> Result:
    plane, blueprint, spec = current.plane, current.blueprint, current.blueprint.spec
    try:
        service = current.observed.service = _write(current, blueprint)
    except RefusedError as error:
        for field, cause in error.invalid_fields.items():
            if field.endswith(".nodePort") and (taken := _NODE_PORT_TAKEN.search(cause)):
                _give_way(current, blueprint, int(taken[1]))
        raise

    balancer = None
    if spec.control_plane.service.service_type == "LoadBalancer" and not spec.network_profile.address:
        balancer = load_balancer_of(spec, service)
        if balancer is None and current.is_new_here:
            raise NotReadyError(LOAD_BALANCER_PENDING.reason, LOAD_BALANCER_PENDING.message)
        if balancer is None:
            # A running control plane is still repaired, and is not restarted for an address that may come back.
            balancer, current.observed.lacks_load_balancer = plane.load_balancer_address, True

    addresses = addresses_of(spec, service["spec"]["clusterIPs"], balancer, listener_port(current))
    if (family := family_of(spec.network_profile.service_cidr)) != family_of(addresses.advertised):
        raise NotReadyError(
            "AddressFamilyMismatch",
            f"The first of serviceCidrs is IPv{family}, and the Service got no such address. "
            "Set spec.networkProfile.advertiseAddress to one.",
        )
    current.observed.addresses, current.observed.way_in = addresses, _way_in(current, addresses)
    return DONE


def _way_in(current: Pass, addresses: Addresses) -> tuple[str, str | None]:
    """The workers have a route to the Services of the first cluster only."""
    if not current.plane.cluster.is_registered:
        return current.blueprint.url(addresses.cluster_ip), None
    gateway = current.blueprint.spec.control_plane.gateway
    host = (gateway and gateway.address) or addresses.public_host
    return f"https://{host_port(host, addresses.public_port)}", addresses.public_host


def _write(current: Pass, blueprint: Blueprint) -> Document:
    """A lost Service gets its old address back if it can, so that kubeconfigs keep working."""
    cluster = current.cluster
    live = cluster.get(kinds.SERVICE.path(blueprint.namespace, blueprint.name))
    address = current.plane.service_address
    if live:
        # An address that the server has picked stays out of the manifest, since adding it would take one more write.
        address = live["spec"].get("clusterIP") if we_own(live, "spec", "clusterIP") else None
    manifest = render_service(blueprint, address)
    if live and not tenant_of(live) and not current.keeps_kamaji_pods:
        # Applying would only add to the ports and to the selector of a Service that was made ahead of its tenant.
        live = cluster.overwrite(live, {name: manifest["spec"][name] for name in ("type", "selector", "ports")})
    try:
        service = cluster.apply_over(manifest, live)
    except RefusedError as error:
        if live or not any(field.startswith("spec.clusterIP") for field in error.invalid_fields):
            raise
        # The server frees an address a moment after its Service has gone, so insist for a few passes.
        if current.lease.claim.attempts < _TRIES_FOR_OLD_ADDRESS:
            raise NotReadyError("AddressTaken", f"Waiting for the address {address}.", watched=False) from error
        service = cluster.apply_over(render_service(blueprint, None), None)
    return require_not_deleting(service)


def _give_way(current: Pass, blueprint: Blueprint, port: int) -> NoReturn:
    """Ends the pass over a node port that is taken.

    If we picked the port and do not serve on it yet, another is reserved. Any other port is waited for.
    """
    plane = current.plane
    is_in_endpoint = current.is_arriving and port in blueprint.spec.listening_ports.values()
    served = () if current.is_arriving else plane.served_node_ports.values()
    if not is_in_endpoint and port not in (*served, *chosen_node_ports(plane, blueprint.spec).values()):
        with current.lease.transaction() as session:
            reserve(session, row := get_control_plane(session, plane.id), avoiding=[port])
            if current.operation and current.operation.kind in (OperationKind.UNDELETE, OperationKind.RECOVER):
                add_warnings(session, row.owner, [ENDPOINT_LOST])
    message = f"Another Service of the management cluster has the node port {port}. Free it, or choose another."
    raise NotReadyError("NodePortTaken", message, watched=False)


def write_network_policy(current: Pass) -> Result:
    plane = current.plane
    # Kamaji's pods have run without one, and may be dialling addresses that it would close.
    if current.keeps_kamaji_pods:
        return DONE
    if current.egress is None:
        # The policy that is there stays as it is. The check of the path wakes this control plane.
        if not current.is_new_here:
            return DONE
        raise NotReadyError("DataStoreNotReady", "The way to the datastore has not been checked yet.")
    dns = plane.cluster.dns_egress
    if plane.is_rehearsal:
        egress = datastore_only_rules(dns, current.egress)
    else:
        egress = egress_rules(dns, current.egress, plane.cluster.closed_cidrs, plane.plan_egress_cidrs)
    settings = plane.cluster.settings
    scrapers = scraper_peers(settings.get("monitoringNamespaces", ()), settings.get("monitoringCidrs", ()))
    current.cluster.apply(render_network_policy(current.blueprint, egress, scrapers))
    return DONE

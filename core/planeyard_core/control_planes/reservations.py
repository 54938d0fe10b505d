"""Reserves node ports, hostnames and addresses. Each belongs to one control plane from when its spec is accepted."""

import random
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import delete, func, insert, select, tuple_, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import own_spec, pod_security_of, spec_of
from planeyard_core.control_planes.tables import ControlPlaneRow, ReservationRow
from planeyard_core.errors import AlreadyExistsError, FieldError, WrongStateError
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.network import host_port, split_host_port
from planeyard_core.platform import work
from planeyard_core.platform.database import advisory_lock
from planeyard_core.platform.tables import WorkKind
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.merging.layers import CLUSTER_GATEWAY, OWN_BALANCER_PORTS
from planeyard_core.spec.reserved import API_SERVER_PORT_NAME, PORT_FIELDS
from planeyard_core.spec.rules import spec_faults
from planeyard_core.spec.rules.pod import added_containers

NODE_PORT, _HOSTNAME, _ADDRESS = "nodePort", "hostname", "address"
_CLUSTER_API_PORT = 6443
_REFUSALS = {
    NODE_PORT: ("NodePortTaken", "the node port"),
    _HOSTNAME: ("HostnameTaken", "the hostname"),
    _ADDRESS: ("AddressTaken", "the address"),
}


_SOURCES = {
    "HostnameTaken": ["controlPlane.ingress", "controlPlane.gateway", CLUSTER_GATEWAY],
    "AddressTaken": [f"networkProfile.{name}" for name in ("address", "advertiseAddress", "allowAddressAsExternalIP")],
}
NEW_ENDPOINT = "Its endpoint changes. Its users need new kubeconfigs, and its nodes the new address."
ENDPOINT_LOST = (
    "Its hostname, its address or one of its node ports has been taken meanwhile, so its endpoint may have changed. "
    "Nodes and kubeconfigs that name the old one then no longer work."
)


class _Claim(NamedTuple):
    kind: str
    value: str
    field: str


def chosen_node_ports(plane: ControlPlaneRow, spec: TenantControlPlaneSpec) -> dict[str, int]:
    """Returns the node ports that the caller or the plan named. The rest are ours to pick."""
    return _named_ports(plane, spec) if spec.control_plane.service.service_type == "NodePort" else {}


def _named_ports(plane: ControlPlaneRow, spec: TenantControlPlaneSpec) -> dict[str, int]:
    named = (
        name for name, path in PORT_FIELDS.items() if at_path(own_spec(plane), path) or at_path(plane.plan_spec, path)
    )
    listening = spec.listening_ports
    return {name: listening[name] for name in named if name in listening}


def _balances_on_nodes(plane: ControlPlaneRow, spec: TenantControlPlaneSpec) -> bool:
    """Says whether its load balancer takes its ports on every node. One with a class is some other controller's."""
    is_default_kind = (
        spec.control_plane.service.service_type == "LoadBalancer" and not spec.network_profile.load_balancer_class
    )
    return is_default_kind and OWN_BALANCER_PORTS in plane.defaults


def node_port_faults(plane: ControlPlaneRow, spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    first, last = plane.cluster.first_node_port, plane.cluster.last_node_port
    chosen, names = chosen_node_ports(plane, spec), node_port_names(spec)
    staying = {held: holder for holder, held in plane.node_ports.items() if holder in names and holder not in chosen}
    for name, port in chosen.items():
        field = f"spec.{PORT_FIELDS[name]}"
        if port in staying:
            yield FieldError(field, f"{port} is the node port of the tenant's port '{staying[port]}'")
        elif not first <= port <= last and port != plane.node_ports.get(name):
            yield FieldError(field, f"must be from {first} to {last} with NodePort; or leave it out, and one is chosen")
    if _balances_on_nodes(plane, spec):
        if spec.control_plane.service.allocate_load_balancer_node_ports is False:
            cause = "cannot be false where load balancers share the nodes, since a tenant listens on its node ports"
            yield FieldError("spec.controlPlane.service.allocateLoadBalancerNodePorts", cause)
        for name in (name for name, port in _named_ports(plane, spec).items() if port == _CLUSTER_API_PORT):
            cause = f"{_CLUSTER_API_PORT} is the management cluster's own; leave it out, and one is chosen"
            yield FieldError(f"spec.{PORT_FIELDS[name]}", cause)


def needs_reservations(spec: TenantControlPlaneSpec) -> bool:
    return bool(node_port_names(spec) or any(_claims(spec)))


def reserve(session: Session, plane: ControlPlaneRow, *, avoiding: Collection[int] = ()) -> None:
    """Makes the control plane's reservations match its spec, and gives it the node ports that it lacks."""
    spec = spec_of(plane)
    # What it has on a cluster that it is leaving stays, for as long as its Service there does.
    release(session, plane.id, plane.cluster.id)
    if not needs_reservations(spec):
        plane.node_ports = {}
        return
    advisory_lock(session, "reservations")
    everyone = select(ReservationRow.kind, ReservationRow.value, ReservationRow.yields)
    # A hostname is one record in DNS, whichever cluster it leads to.
    is_near = (ReservationRow.cluster_id == plane.cluster.id) | (ReservationRow.kind == _HOSTNAME)
    others = session.execute(everyone.where(is_near, ReservationRow.control_plane_id != plane.id)).all()
    # Only a tenant can take a reservation that yields.
    taken = {(kind, value) for kind, value, yields in others if not (yields and plane.tenant)}
    kept = {(kind, value) for kind, value, yields in others if yields}
    _assign_node_ports(plane, spec, _ports_among(taken) | set(avoiding), _ports_among(kept))
    claims = _all_claims(plane)
    for kind, value, field in claims:
        if (kind, value) in taken:
            reason, noun = _REFUSALS[kind]
            cause = f"another tenant has {noun} {value}"
            raise AlreadyExistsError(reason, f"{field}: {cause}", [FieldError(field, cause)])
    wanted = {claim[:2] for claim in claims}
    mine = {"cluster_id": plane.cluster.id, "control_plane_id": plane.id, "yields": plane.tenant is None}
    if asked_for := wanted & kept:
        theirs = delete(ReservationRow).where(tuple_(ReservationRow.kind, ReservationRow.value).in_(asked_for))
        losers = session.scalars(theirs.where(is_near).returning(ReservationRow.control_plane_id))
        # The deleted holders get a pass, which removes the Services that may still hold the node ports.
        work.mark_due(session, set(losers))
        work.nudge(session, WorkKind.POOL)
    session.execute(insert(ReservationRow), [mine | {"kind": kind, "value": value} for kind, value in wanted])


def reserve_again(session: Session, plane: ControlPlaneRow) -> list[str]:
    """Reserves for a tenant that comes back, and gives up whatever another has taken meanwhile. Returns warnings."""
    before, ports = spec_of(plane), plane.node_ports
    while True:
        try:
            reserve(session, plane)
        except AlreadyExistsError as error:
            if not _give_up(plane, _SOURCES.get(error.reason) or [error.errors[0].field.removeprefix("spec.")]):
                raise
        else:
            return [] if spec_of(plane) == before and ports.items() <= plane.node_ports.items() else [ENDPOINT_LOST]


def _give_up(plane: ControlPlaneRow, paths: Collection[str]) -> bool:
    """Removes the fields from the highest layer that has one.

    Returns False if none has, or the spec is then invalid.
    """
    for row, layer in ((plane.owner, "spec"), (plane, "plan_spec"), (plane, "defaults")):
        if removals := [nested(path, None) for path in paths if at_path(getattr(row, layer), path) is not None]:
            setattr(row, layer, merge(getattr(row, layer), *removals))
            return not any(spec_faults(spec_of(plane), pod_security_of(plane)))
    return False


def make_reclaimable(session: Session, plane: ControlPlaneRow) -> None:
    session.execute(update(ReservationRow).filter_by(control_plane_id=plane.id, yields=False).values(yields=True))


def hold_reservations(session: Session, plane: ControlPlaneRow) -> bool:
    """Keeps a warm control plane's reservations from yielding. Returns False if a tenant has already taken one."""
    if not _all_claims(plane):
        return True
    advisory_lock(session, "reservations")
    if has_them := has_its_reservations(session, plane):
        session.execute(update(ReservationRow).filter_by(control_plane_id=plane.id).values(yields=False))
    return has_them


def has_its_reservations(session: Session, plane: ControlPlaneRow) -> bool:
    wanted = {claim[:2] for claim in _all_claims(plane)}
    held = select(ReservationRow.kind, ReservationRow.value).filter_by(control_plane_id=plane.id)
    return not wanted or wanted <= {(kind, value) for kind, value in session.execute(held)}


def has_its_node_ports(session: Session, plane: ControlPlaneRow) -> bool:
    held = select(ReservationRow.value).filter_by(control_plane_id=plane.id, kind=NODE_PORT)
    return set(map(str, plane.node_ports.values())) <= set(session.scalars(held))


def count_node_ports(session: Session, cluster_id: UUID) -> int:
    """Counts those that are held on the cluster, and that no other tenant could take."""
    held = select(func.count(ReservationRow.value)).filter_by(cluster_id=cluster_id, kind=NODE_PORT, yields=False)
    return session.scalars(held).one()


def release(session: Session, plane_id: UUID, cluster_id: UUID) -> None:
    session.execute(delete(ReservationRow).filter_by(control_plane_id=plane_id, cluster_id=cluster_id))


def release_names(session: Session, ids: Collection[UUID]) -> None:
    """Frees hostnames and addresses, so that one transaction can swap them. Call `reserve` for each afterwards."""
    advisory_lock(session, "reservations")
    theirs = ReservationRow.control_plane_id.in_(ids)
    session.execute(delete(ReservationRow).where(theirs, ReservationRow.kind != NODE_PORT))


def node_port_names(spec: TenantControlPlaneSpec) -> list[str]:
    service = spec.control_plane.service
    if service.service_type == "ClusterIP" or service.allocate_load_balancer_node_ports is False:
        return []
    return [*spec.listening_ports, *(port.name for port in service.additional_ports)]


def _ports_among(reservations: Iterable[tuple[str, str]]) -> set[int]:
    return {int(value) for kind, value in reservations if kind == NODE_PORT}


def _assign_node_ports(plane: ControlPlaneRow, spec: TenantControlPlaneSpec, taken: set[int], kept: set[int]) -> None:
    """Picks the missing node ports. Those in `kept` are deleted or warm control planes', and are picked last."""
    names, service = node_port_names(spec), spec.control_plane.service
    ports = {name: port for name, port in plane.node_ports.items() if name in names and port not in taken}
    ports |= chosen_node_ports(plane, spec)
    # With NodePort the API server listens on its node port, so that must be free in the Service and the pod too.
    containers = added_containers(spec.control_plane.deployment).values()
    used = {port["containerPort"] for container in containers for port in container.get("ports", ())}
    used |= {*taken, *ports.values(), *(port.port for port in service.additional_ports)}
    first, last = plane.cluster.first_node_port, plane.cluster.last_node_port
    free = [port for port in range(first, last + 1) if port not in used]
    # After a time as ClusterIP the control plane still listens on its old node ports, so those are preferred.
    for name, port in spec.listening_ports.items():
        if name in names and port in free and port not in kept and name not in ports:
            ports[name] = free.pop(free.index(port))
    missing = [name for name in names if name not in ports]
    if len(free) < len(missing):
        raise WrongStateError("NodePortsExhausted", f"Too few of the node ports {first} to {last} are free.")
    # The order is random, so that a port which someone else's Service holds is not tried for ever.
    random.shuffle(free)
    plane.node_ports = ports | dict(zip(missing, sorted(free, key=kept.__contains__), strict=False))
    if service.service_type == "NodePort" or _balances_on_nodes(plane, spec):
        picked = spec.listening_ports.keys() - _named_ports(plane, spec).keys()
        plane.defaults = merge(plane.defaults, *(nested(PORT_FIELDS[name], plane.node_ports[name]) for name in picked))


def _all_claims(plane: ControlPlaneRow) -> list[_Claim]:
    spec, on_nodes = spec_of(plane), list(plane.node_ports.items())
    if _balances_on_nodes(plane, spec):
        on_nodes += spec.listening_ports.items()
        on_nodes += ((port.name, port.port) for port in spec.control_plane.service.additional_ports)
    ports = (
        _Claim(NODE_PORT, str(port), f"spec.{PORT_FIELDS.get(name, 'controlPlane.service.additionalPorts')}")
        for name, port in on_nodes
    )
    return [*ports, *_claims(spec)]


def _claims(spec: TenantControlPlaneSpec) -> Iterator[_Claim]:
    network, plane = spec.network_profile, spec.control_plane
    if plane.route:
        for hostname in filter(None, (plane.route.host, spec.tunnel_hostname, spec.proxy_hostname)):
            yield _Claim(_HOSTNAME, hostname, plane.hostname_field)
    elif network.advertise_address:
        # Behind a route the address is not claimed, since many control planes share it and are told apart by name.
        yield from _listeners_at(network.advertise_address, spec, "spec.networkProfile.advertiseAddress")
    if network.address:
        yield from _listeners_at(network.address, spec, "spec.networkProfile.address")
        if network.allow_address_as_external_ip or plane.service.service_type == "LoadBalancer":
            for index, port in enumerate(plane.service.additional_ports):
                value = host_port(network.address, port.port) + ("" if port.protocol == "TCP" else f"/{port.protocol}")
                yield _Claim(_ADDRESS, value, f"spec.controlPlane.service.additionalPorts[{index}].port")


def served_port(plane: ControlPlaneRow) -> int | None:
    return split_host_port(plane.endpoint.removeprefix("https://"))[1] if plane.endpoint else None


def fixed_endpoint(plane: ControlPlaneRow) -> tuple[str, int | None, str | None] | None:
    """Returns the host, the port and the address that its clients dial, or None if its cluster assigns them."""
    spec = spec_of(plane)
    network, route, gateway = spec.network_profile, spec.control_plane.route, spec.control_plane.gateway
    if route:
        port = route.port or (served_port(plane) if gateway else network.port)
        return route.host, port, gateway.address if gateway else None
    host = network.advertise_address or network.address
    return (host, network.port, None) if host else None


def _listeners_at(address: str, spec: TenantControlPlaneSpec, field: str) -> Iterator[_Claim]:
    for name, port in spec.listening_ports.items():
        blamed = field if name == API_SERVER_PORT_NAME else f"spec.{PORT_FIELDS[name]}"
        yield _Claim(_ADDRESS, host_port(address, port), blamed)

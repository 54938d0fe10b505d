"""Works out the address at which each kind of client reaches a control plane."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.network import family_of, host_port
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_worker.render.blueprint import Blueprint

# An endpoint may be neither a loopback nor a link-local address. The first is IANA's dummy address, which no network
# has, and the second is a private one.
_NODE_PROXY_ADDRESSES: dict[int | None, str] = {4: "192.0.0.8", 6: "fd70:6c61:6e65::8"}
_NODE_PROXY_PORT = 6443


@dataclass(frozen=True)
class Addresses:
    cluster_ip: str
    """The workers dial this."""
    load_balancer: str | None
    host: str
    """This is the host of the resource's `controlPlaneEndpoint`."""
    advertised: str
    """The API server advertises this, which is always an IP. Without a proxy, `kubernetes.default` leads here."""
    public_host: str
    public_port: int
    tunnel: tuple[str, int] | None = None
    """Konnectivity's agents dial this."""
    needs_proxy: bool = False
    """The nodes reach the control plane by a name, and `advertised` is not known to lead from them to it alone."""
    is_proxy_pending: bool = False
    """The pods go on dialling `advertised`, as they have so far, since not every node has a working proxy yet."""

    @property
    def public(self) -> str:
        """Returns the host and port that the tenant's users and nodes dial."""
        return host_port(self.public_host, self.public_port)


def addresses_of(
    spec: TenantControlPlaneSpec,
    cluster_ips: Sequence[str],
    load_balancer: str | None,
    listener_port: int | None = None,
) -> Addresses:
    network, route = spec.network_profile, spec.control_plane.route
    inside = _of_primary_family(spec, cluster_ips) or cluster_ips[0]
    host = network.address or load_balancer or inside
    public_host = route.host if route else network.advertise_address or host
    public_port, tunnel = (route and route.port) or listener_port or network.port, None
    if spec.tunnel_hostname:
        tunnel = (spec.tunnel_hostname, public_port)
    elif spec.konnectivity:
        tunnel = (public_host, spec.konnectivity.server.port)
    advertised = network.advertise_address or _of_primary_family(spec, [host]) or inside
    return Addresses(
        cluster_ip=cluster_ips[0],
        load_balancer=load_balancer,
        host=host,
        advertised=advertised,
        public_host=public_host,
        public_port=public_port,
        tunnel=tunnel,
        needs_proxy=public_host != advertised,
    )


def node_proxy_of(blueprint: Blueprint, addresses: Addresses) -> tuple[str, int] | None:
    """Returns where the proxy on each of the tenant's nodes listens, if they have one."""
    if addresses.needs_proxy and blueprint.may_use_haproxy:
        return _NODE_PROXY_ADDRESSES[family_of(addresses.advertised)], _NODE_PROXY_PORT
    return None


def load_balancer_of(spec: TenantControlPlaneSpec, service: Document) -> str | None:
    """Returns the load balancer's IP, or else its hostname, since some clouds give only a name."""
    entries = at_path(service, "status.loadBalancer.ingress") or ()
    hosts = [entry[key] for key in ("ip", "hostname") for entry in entries if entry.get(key)]
    return _of_primary_family(spec, hosts) or next(iter(hosts), None)


def _of_primary_family(spec: TenantControlPlaneSpec, hosts: Iterable[str]) -> str | None:
    primary = family_of(spec.network_profile.service_cidr)
    return next((host for host in hosts if family_of(host) == primary), None)


def admin_servers(blueprint: Blueprint, addresses: Addresses) -> dict[str, tuple[str, str | None]]:
    """Returns the URL of each kind of admin kubeconfig, and any address that it dials in place of the hostname."""
    gateway = blueprint.spec.control_plane.gateway
    return {
        "conf": (f"https://{addresses.public}", gateway.address if gateway else None),
        "svc": (blueprint.url(blueprint.service_name), None),
    }

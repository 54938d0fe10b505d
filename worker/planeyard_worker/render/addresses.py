"""Works out the address at which each kind of client reaches a control plane."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.network import family_of, host_port
from planeyard_core.spec import TenantControlPlaneSpec


@dataclass(frozen=True)
class Addresses:
    cluster_ip: str
    """The workers dial this."""
    load_balancer: str | None
    host: str
    """This is the host of the resource's `controlPlaneEndpoint`."""
    advertised: str
    """The `kubernetes` Service inside the tenant leads here. It is always an IP."""
    public_host: str
    public_port: int
    tunnel: tuple[str, int] | None = None
    """Konnectivity's agents dial this."""

    @property
    def public(self) -> str:
        """Returns the host and port that the tenant's users and nodes dial."""
        return host_port(self.public_host, self.public_port)


def addresses_of(spec: TenantControlPlaneSpec, cluster_ips: Sequence[str], load_balancer: str | None) -> Addresses:
    network, route = spec.network_profile, spec.control_plane.route
    inside = _of_primary_family(spec, cluster_ips) or cluster_ips[0]
    host = network.address or load_balancer or inside
    public_host = route.host if route else network.advertise_address or host
    public_port, tunnel = (route and route.port) or network.port, None
    if spec.tunnel_hostname:
        tunnel = (spec.tunnel_hostname, public_port)
    elif spec.konnectivity:
        tunnel = (public_host, spec.konnectivity.server.port)
    return Addresses(
        cluster_ip=cluster_ips[0],
        load_balancer=load_balancer,
        host=host,
        advertised=network.advertise_address or _of_primary_family(spec, [host]) or inside,
        public_host=public_host,
        public_port=public_port,
        tunnel=tunnel,
    )


def load_balancer_of(spec: TenantControlPlaneSpec, service: Document) -> str | None:
    """Returns the load balancer's IP, or else its hostname, since some clouds give only a name."""
    entries = at_path(service, "status.loadBalancer.ingress") or ()
    hosts = [entry[key] for key in ("ip", "hostname") for entry in entries if entry.get(key)]
    return _of_primary_family(spec, hosts) or next(iter(hosts), None)


def _of_primary_family(spec: TenantControlPlaneSpec, hosts: Iterable[str]) -> str | None:
    primary = family_of(spec.network_profile.service_cidr)
    return next((host for host in hosts if family_of(host) == primary), None)

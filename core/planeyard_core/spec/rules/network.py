"""Checks address ranges and their families."""

from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from planeyard_core.errors import FieldError
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.arguments import flag_values
from planeyard_core.spec.rules.common import repeats, version_numbers

_PROFILE = "spec.networkProfile"

_Ranges = dict[str, IPv4Network | IPv6Network]


def network_faults(spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    network = spec.network_profile
    services, pods = _named("serviceCidr", network.service_cidrs), _named("podCidr", network.pod_cidrs)
    for name, ranges in (("serviceCidrs", services), ("podCidrs", pods)):
        if len({cidr.version for cidr in ranges.values()}) < len(ranges):
            yield FieldError(f"{_PROFILE}.{name}", "has two ranges of one family; dual stack is one IPv4 and one IPv6")
    yield from _size_faults(spec, services, pods)
    for field, cidr in pods.items():
        for other in services.values():
            # The controller manager gives no node a part of the Service range, so a wider range has some left.
            if cidr.version == other.version and cidr.overlaps(other) and cidr.prefixlen >= other.prefixlen:
                yield FieldError(field, f"overlaps the Service range {other}")

    primary = ip_network(network.service_cidr)
    advertised = network.advertise_address or network.address
    if advertised and (family := ip_address(advertised).version) != primary.version:
        yield FieldError(
            f"{_PROFILE}.{'advertiseAddress' if network.advertise_address else 'address'}",
            f"is IPv{family}, but the first of serviceCidrs, {primary}, is not; they must be of one family",
        )

    for index, text in enumerate(network.dns_service_ips):
        address, field = ip_address(text), f"{_PROFILE}.dnsServiceIPs[{index}]"
        home = next((cidr for cidr in services.values() if address in cidr), None)
        if home is None:
            yield FieldError(field, f"is outside the Service ranges ({', '.join(network.service_cidrs)})")
        elif int(address) - int(home.network_address) < 2:
            yield FieldError(field, "is one of the first two addresses of its range, which Kubernetes keeps")
    for index in repeats(network.dns_service_ips):
        yield FieldError(f"{_PROFILE}.dnsServiceIPs[{index}]", "is listed twice")


def _named(field: str, cidrs: list[str]) -> _Ranges:
    """Returns the ranges by field path. A lone range gets the singular name, which is easy to find in either form."""
    if len(cidrs) == 1:
        return {f"{_PROFILE}.{field}": ip_network(cidrs[0])}
    return {f"{_PROFILE}.{field}s[{index}]": ip_network(cidr) for index, cidr in enumerate(cidrs)}


def _size_faults(spec: TenantControlPlaneSpec, services: _Ranges, pods: _Ranges) -> Iterator[FieldError]:
    # Before 1.33 the API server kept Service addresses in a bitmap of 20 bits at most.
    widest = 64 if version_numbers(spec.kubernetes.version) >= (1, 33) else 108
    for field, cidr in services.items():
        low, high = (12, 28) if cidr.version == 4 else (widest, 120)
        if not low <= cidr.prefixlen <= high:
            yield FieldError(field, f"must be from /{low} to /{high}")
    flags = flag_values(spec.control_plane.deployment.extra_args.controller_manager)
    if any(name.startswith(("node-cidr-mask-size", "allocate-node-cidrs")) for name in flags):
        return
    for field, cidr in pods.items():
        each = 24 if cidr.version == 4 else 64
        if not each - 16 <= cidr.prefixlen <= each:
            yield FieldError(field, f"must be from /{each - 16} to /{each}, since each node gets a /{each}")

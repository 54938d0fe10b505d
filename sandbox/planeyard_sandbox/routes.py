"""A sandbox adds only this to the host's network: one link, and two routes for its own /16.

The second route is `unreachable` and stays while the sandbox is stopped. It keeps traffic for a dead sandbox
off the default route, and tells other sandboxes that the block is taken.
"""

import json
import re
from collections.abc import Collection
from ipaddress import IPv4Network
from pathlib import Path

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Addresses
from planeyard_sandbox.shell import attempt, run

# The second group is for hosts that route all of 10.0.0.0/8 to a company network. Each second byte names a link.
_CANDIDATES = [IPv4Network(f"10.{second}.0.0/16") for second in range(200, 240)]
_CANDIDATES += [IPv4Network(f"172.{second}.0.0/16") for second in range(31, 23, -1)]
_UNREACHABLE_METRIC = 4096


def free_blocks(taken: Collection[IPv4Network]) -> list[IPv4Network]:
    return [block for block in _CANDIDATES if not any(block.overlaps(other) for other in taken)]


def claim_block(ip: str, reserved: Collection[IPv4Network]) -> IPv4Network:
    for block in free_blocks([*_host_networks(ip), *reserved]):
        # Adding a route that exists fails, so two sandboxes cannot win the same block.
        if attempt(ip, "route", "add", *_unreachable_route(block)).returncode == 0:
            return block
    raise SandboxError(
        "Every /16 that the sandbox can use, in 10.200-239 and 172.24-31, clashes with a route of this host."
    )


def guard_block(ip: str, block: IPv4Network) -> None:
    """The host may have been restarted, or have joined another network, since the block was claimed."""
    for network in _host_networks(ip, ours=Addresses(block)):
        if network.overlaps(block):
            raise SandboxError(
                f"The sandbox's addresses, {block}, now clash with {network} on this host. "
                "Remove that route, or start afresh with `planeyard down --wipe`."
            )
    run(ip, "route", "replace", *_unreachable_route(block))


def connect(ip: str, addresses: Addresses) -> None:
    run(ip, "address", "replace", f"{addresses.host_end}/30", "dev", addresses.host_link)
    run(ip, "link", "set", addresses.host_link, "up")
    run(ip, "route", "replace", addresses.block, "via", addresses.node_end, "dev", addresses.host_link)


def disconnect(ip: str, addresses: Addresses) -> None:
    """The link goes with its namespace anyway, but only when the kernel gets round to it."""
    attempt(ip, "link", "delete", addresses.host_link)


def release_block(ip: str, block: IPv4Network) -> None:
    attempt(ip, "route", "delete", *_unreachable_route(block))


def _unreachable_route(block: IPv4Network) -> list[object]:
    return ["unreachable", block, "metric", _UNREACHABLE_METRIC]


def _host_networks(ip: str, ours: Addresses | None = None) -> list[IPv4Network]:
    networks = []
    for route in json.loads(run(ip, "-json", "-4", "route", "show", "table", "all")):
        if route["dst"] == "default":
            continue
        network = IPv4Network(route["dst"])
        is_unreachable_route = route.get("type") == "unreachable" and route.get("metric") == _UNREACHABLE_METRIC
        is_ours = ours and (route.get("dev") == ours.host_link or (is_unreachable_route and network == ours.block))
        # A VPN spells its default route as two halves.
        if network.prefixlen > 1 and not is_ours:
            networks.append(network)
    resolver = Path("/etc/resolv.conf")
    text = resolver.read_text() if resolver.exists() else ""
    return networks + [IPv4Network(server) for server in re.findall(r"(?m)^nameserver\s+([\d.]+)\s*$", text)]

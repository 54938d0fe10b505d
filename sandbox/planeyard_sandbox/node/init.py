"""This is the first process in the node's namespaces. It sets them up, and then stays so that others can enter."""

import signal
import socket
import sys
from pathlib import Path

from planeyard_sandbox.layout import NODE_NAME, NODE_ROOT, Addresses, Sandbox
from planeyard_sandbox.shell import run

PRIVATE_FOLDERS = ("/var/lib", "/var/log")
READY_FILE = "node-ready"

# The kubelet would set these for the whole machine. It is shown files that hold what it wants instead.
_KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def mount_folders(node_folder: Path, addresses: Addresses) -> None:
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
    NODE_ROOT.mkdir()
    run("mount", "--bind", node_folder, NODE_ROOT)
    for folder in PRIVATE_FOLDERS:
        private = NODE_ROOT / folder.strip("/").replace("/", "-")
        private.mkdir(exist_ok=True)
        run("mount", "--bind", private, folder)
    for name, value in _KERNEL_SETTINGS.items():
        if Path("/proc/sys", name).exists():
            _shadow(Path("/proc/sys", name), f"{value}\n")
    _shadow(Path("/etc/resolv.conf"), f"nameserver {addresses.node}\n")
    run("mount", "--make-rshared", "/")


def _shadow(path: Path, text: str) -> None:
    target = path.resolve()
    if target.is_relative_to("/run"):
        # The host's file is a link into its own /run, which is out of sight here.
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)
    elif target.exists():
        replacement = Path("/run", f"covers-{path.name}")
        replacement.write_text(text)
        run("mount", "--bind", replacement, target)


def _build_network(addresses: Addresses) -> None:
    """There is no default route: nothing in here can reach another network."""
    commands = [
        "link set lo up",
        "link add nodes type bridge",
        f"address add {addresses.node}/24 dev nodes",
        "link set nodes up",
        # Process 1 is the supervisor, which is on the host's network.
        f"link add host type veth peer name {addresses.host_link} netns 1",
        f"address add {addresses.node_end}/30 dev host",
        "link set host up",
        # A packet must have a route before kube-proxy's rules can translate or reject it.
        f"route add {addresses.services} dev nodes",
    ]
    run("ip", "-batch", "-", stdin="\n".join(commands) + "\n")
    # These belong to this network namespace. Without icmp_ratemask, most rejected connections time out.
    for name, value in (("ip_forward", 1), ("icmp_ratemask", 0)):
        Path("/proc/sys/net/ipv4", name).write_text(str(value))


def main(sandbox: Sandbox) -> None:
    addresses = sandbox.addresses
    socket.sethostname(NODE_NAME)
    _build_network(addresses)
    mount_folders(sandbox.node_folder, addresses)
    (NODE_ROOT / READY_FILE).touch()
    signal.pause()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    main(Sandbox(folder.name, folder))

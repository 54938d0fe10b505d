"""This is process 1 of a worker node or of an added cluster.

It sets up the namespaces, and then supervises the node's programs. When it ends, so does every pod of that node.
"""

import signal
import socket
import sys
from pathlib import Path

from planeyard_sandbox.layout import NODE_ROOT, Sandbox
from planeyard_sandbox.node.init import mount_folders
from planeyard_sandbox.shell import run
from planeyard_sandbox.supervisor.process import Supervisor


def _overlay(target: Path, folder: Path) -> None:
    """What is written there stays in `folder`."""
    for part in ("upper", "work"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    options = f"lowerdir={target},upperdir={folder}/upper,workdir={folder}/work"
    run("mount", "-t", "overlay", "-o", options, "overlay", target)


def main(sandbox: Sandbox, name: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    socket.sethostname(name)
    folder, addresses, modules = sandbox.folder / name, sandbox.addresses, Path("/lib/modules").resolve()
    _overlay(Path("/etc"), folder / "etc")
    # kube-proxy's pod mounts this, and containerd would make it on the host.
    if not modules.exists():
        _overlay(modules.parent, folder / "lib")
    for file, text in (("resolv.conf", ""), ("hosts", f"127.0.0.1 localhost {name}\n")):
        Path("/etc", file).unlink(missing_ok=True)
        Path("/etc", file).write_text(text)
    mount_folders(folder, addresses)
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    Supervisor(NODE_ROOT).serve()


if __name__ == "__main__":
    home = Path(sys.argv[1])
    main(Sandbox(home.name, home), sys.argv[2])

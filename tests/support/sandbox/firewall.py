"""Makes a sandbox's management node enforce NetworkPolicy, with kube-router. Its rules stay until the sandbox ends."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

from planeyard_sandbox.layout import NODE_NAME
from planeyard_sandbox.node.config import PKI
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.programs.distribution import unpack_with_apt
from planeyard_sandbox.programs.go_programs import GoProgram, built
from planeyard_sandbox.programs.images import assemble_with_iptables
from planeyard_sandbox.supervisor.process import Program
from tests.support.sandbox.installation import Installation

KUBE_ROUTER = GoProgram(
    "kube-router", "github.com/cloudnativelabs/kube-router/v2", "v2.1.0", package="/cmd/kube-router", optimised=False
)
_IPSET = {"ipset": "7.17*", "libipset13": "7.17*", "libmnl0": "1.0.4*"}


def _in_ipset(programs: Programs, *patterns: str) -> list[Path]:
    root = programs.cached("ipset", _IPSET, lambda folder: unpack_with_apt(folder / "root", _IPSET)) / "root"
    return [found for pattern in patterns for found in root.glob(pattern)]


def assemble_kube_router(programs: Programs, folder: Path) -> None:
    """Its image, under upstream's name, for a tenant's node."""
    files = {
        "/usr/local/bin/kube-router": built(programs, KUBE_ROUTER, nullcontext),
        "/bin/ipset": _in_ipset(programs, "sbin/ipset", "usr/sbin/ipset")[0],
        "/bin/ip": Path(programs["ip"]),
        **{f"/bin/{name}": programs.system / "bin/busybox" for name in ("sh", "cp", "mv")},
    }
    libraries = _in_ipset(programs, "lib/*-linux-gnu", "usr/lib/*-linux-gnu")
    reference = f"docker.io/cloudnativelabs/kube-router:{KUBE_ROUTER.version}"
    assemble_with_iptables(folder / "kube-router.tar", reference, files, programs.system, libraries)


def enforce_policies(installation: Installation) -> None:
    programs, addresses = installation.programs, installation.sandbox.addresses
    within = partial(_in_ipset, programs)
    env = {
        "PATH": ":".join(map(str, [*within("sbin", "usr/sbin"), programs.path])),
        "LD_LIBRARY_PATH": ":".join(map(str, within("lib/*-linux-gnu", "usr/lib/*-linux-gnu"))),
    }
    command = [
        str(built(programs, KUBE_ROUTER, nullcontext)),
        *("--run-firewall", "--run-router=false", "--run-service-proxy=false", "--enable-cni=false"),
        f"--kubeconfig={PKI}/admin.conf",
        f"--hostname-override={NODE_NAME}",
        f"--service-cluster-ip-range={addresses.services}",
    ]
    installation.control.start(Program("kube-router", command, env))

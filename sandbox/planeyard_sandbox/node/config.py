"""The configuration files of the node's programs are written again at each start."""

import json
import os

from planeyard_core.models.base import Document
from planeyard_sandbox.dns import ZONE_FILE, write_records
from planeyard_sandbox.layout import GATEWAY_DOMAIN, NOBODY, NODE_ROOT, Addresses, Sandbox
from planeyard_sandbox.node.pki import PLANEYARD_USER
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.programs.images import PAUSE_IMAGE
from planeyard_sandbox.shell import write_private

CONFIG = NODE_ROOT / "config"
PKI = NODE_ROOT / "pki"
GUEST_KUBELET: Document = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "volumePluginDir": "/var/lib/volume-plugins",
    # The machine is the user's: its cgroups, kernel settings, swap and disk are left alone.
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "oomScoreAdj": 0,
    "protectKernelDefaults": True,
    "failSwapOn": False,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    # Images cannot be pulled again.
    "imageGCHighThresholdPercent": 100,
}


def write_config(sandbox: Sandbox, programs: Programs) -> None:
    addresses, folder = sandbox.addresses, sandbox.node_folder / "config"
    (folder / "cni").mkdir(parents=True, exist_ok=True)
    files = {
        "containerd.toml": containerd_config(programs),
        "cni/10-pods.conflist": json.dumps(pod_network(addresses.pods, on_guest=bool(sandbox.cluster))),
        "kubelet.json": json.dumps(_kubelet(addresses)),
        "audit.json": json.dumps(_audit_policy()),
        "Corefile": _corefile(addresses),
    }
    for name, text in files.items():
        write_private(folder / name, text)


def write_server_config(sandbox: Sandbox) -> None:
    """Writes the files of Planeyard's own PostgreSQL and Redis, and the sandbox's DNS records."""
    addresses, folder = sandbox.addresses, sandbox.node_folder / "config"
    files = {
        "redis.conf": f'bind {addresses.node}\nrequirepass {sandbox.state.redis_password}\nsave ""\n',
        "postgres-password": sandbox.state.postgres_password,
        "pg_hba.conf": f"host all all {addresses.block} scram-sha-256\n",
    }
    for name, text in files.items():
        write_private(folder / name, text)
        os.chown(folder / name, NOBODY, NOBODY)
    write_records(sandbox, {})


def containerd_config(programs: Programs, cni_template: str = "", cni_folder: str = f"{CONFIG}/cni") -> str:
    return f"""\
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
# This one makes /opt/containerd on the host.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "{CONFIG}/registries"

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = {json.dumps(str(programs.conda / "lib/cni"))}
conf_dir = "{cni_folder}"
conf_template = "{cni_template}"
"""


def pod_network(cidr: str, *, on_guest: bool = False) -> Document:
    leases = {
        "type": "host-local",
        "ranges": [[{"subnet": cidr}]],
        "routes": [{"dst": "0.0.0.0/0"}],
        "dataDir": "/run/cni-leases",
    }
    bridge = {"type": "bridge", "bridge": "pods", "isGateway": True, "hairpinMode": True, "ipam": leases}
    host_ports = [{"type": "portmap", "capabilities": {"portMappings": True}}] if on_guest else []
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge | {"ipMasq": on_guest}, *host_ports]}


def _kubelet(addresses: Addresses) -> Document:
    return {
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "address": addresses.node,
        "authentication": {"x509": {"clientCAFile": f"{PKI}/ca.crt"}},
        "tlsCertFile": f"{PKI}/kubelet.crt",
        "tlsPrivateKeyFile": f"{PKI}/kubelet.key",
        "clusterDNS": [addresses.node],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        **GUEST_KUBELET,
    }


def _audit_policy() -> Document:
    writes = ["create", "update", "patch", "delete", "deletecollection"]
    return {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "users": [PLANEYARD_USER], "verbs": writes}],
    }


def _corefile(addresses: Addresses) -> str:
    return f"""\
.:53 {{
    bind {addresses.node}
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig {PKI}/admin.conf
    }}
}}
{"" if addresses.cluster else _public_zone(addresses)}"""


def _public_zone(addresses: Addresses) -> str:
    return f"""\
{GATEWAY_DOMAIN}:53 {{
    bind {addresses.node}
    file {CONFIG}/{ZONE_FILE} {{
        reload 1s
    }}
}}
"""

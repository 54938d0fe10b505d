"""Builds the command line of every long-running program in a sandbox."""

import os

from planeyard_sandbox.dns import HOSTS_FILE
from planeyard_sandbox.layout import NOBODY, NODE_ROOT, Sandbox
from planeyard_sandbox.node.config import CONFIG, PKI
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.programs.distribution import TENANT_ETCD
from planeyard_sandbox.supervisor.control import PYTHON
from planeyard_sandbox.supervisor.process import NODE, Program

POSTGRES_DATA = NODE_ROOT / "postgres/data"
_ADMISSION_PORT = 9443
PLANEYARD_PROCESSES = ("api", "worker", "dispatcher")


def planeyard_environment(sandbox: Sandbox) -> dict[str, str]:
    state = sandbox.state
    return {
        "PLANEYARD_DATABASE_URL": sandbox.database_url(),
        "PLANEYARD_REDIS_URL": sandbox.redis_url,
        "PLANEYARD_MASTER_KEYS": state.master_key,
        "PLANEYARD_KUBECONFIG": str(sandbox.node_folder / "pki/planeyard.conf"),
        "PLANEYARD_HTTP_PORT": str(state.http_port),
        "PLANEYARD_GRPC_PORT": str(state.grpc_port),
        # The node reaches the host only at this end of the sandbox's own link.
        "PLANEYARD_ADMISSION_URL": f"https://{sandbox.addresses.host_end}:{_ADMISSION_PORT}",
        "PLANEYARD_ADMISSION_HOST": sandbox.addresses.host_end,
        "PLANEYARD_SPARE_KEYS": "20",
        "PLANEYARD_MEASURE_SECONDS": "10",
        "PLANEYARD_PATROL_SECONDS": "10",
        # The proxy on a tenant's node asks DNS only every five seconds.
        "PLANEYARD_DNS_TTL_SECONDS": "10",
        "PLANEYARD_WEBHOOK_ALLOWED_CIDRS": "127.0.0.0/8,::1/128",
    }


def daemons(sandbox: Sandbox, programs: Programs) -> dict[str, Program]:
    env = {"PATH": programs.path}
    node = ["unshare", "--net", "--mount", "--uts", *PYTHON, "planeyard_sandbox.node.init", str(sandbox.folder)]
    # The host cannot resolve the sandbox's domain, so the worker gets an /etc/hosts of its own.
    hosts = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount --bind "$0" /etc/hosts && exec "$@"',
        str(sandbox.node_folder / "config" / HOSTS_FILE),
    ]
    listed = [
        Program(NODE, node, env, on_node=False),
        *cluster_daemons(sandbox, programs),
        Program("tenant-etcd", tenant_etcd(sandbox, "tenant-etcd", 2379, 2380), env),
        Program("postgres", _postgres(sandbox), env, user=NOBODY),
        Program("redis", ["redis-server", f"{CONFIG}/redis.conf"], env, user=NOBODY),
        image_watch(sandbox),
        Program("dns", [*PYTHON, "planeyard_sandbox.dns", str(sandbox.folder)], env, on_node=False),
        *(
            Program(
                name,
                [*(hosts if name == "worker" else ()), *PYTHON, "planeyard_cli", "serve", name],
                env | planeyard_environment(sandbox),
                False,
            )
            for name in PLANEYARD_PROCESSES
        ),
    ]
    return {program.name: program for program in listed}


def cluster_daemons(sandbox: Sandbox, programs: Programs) -> list[Program]:
    return [
        Program(name, argv, {"PATH": programs.path})
        for name, argv in (_cluster(sandbox) | _node_agents(sandbox)).items()
    ]


def image_watch(sandbox: Sandbox) -> Program:
    argv = [*PYTHON, "planeyard_sandbox.workers.image_watch", str(sandbox.folder), sandbox.node_name]
    # It downloads, so it needs the user's proxy settings.
    return Program(
        f"image-watch-{sandbox.cluster.name}" if sandbox.cluster else "image-watch",
        argv,
        dict(os.environ),
        on_node=False,
    )


def _flags(flags: dict[str, object]) -> list[str]:
    return [f"--{flag}={value}" for flag, value in flags.items()]


def _command(program: str, flags: dict[str, object]) -> list[str]:
    return [program, *_flags(flags)]


def _etcd(name: str, clients: str, peer_port: int, flags: dict[str, object]) -> list[str]:
    peers = f"http://127.0.0.1:{peer_port}"
    common: dict[str, object] = {
        "name": name,
        "data-dir": NODE_ROOT / name,
        "logger": "zap",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"{name}={peers}",
    }
    return _command("etcd", common | flags)


def tenant_etcd(sandbox: Sandbox, name: str, port: int, peer_port: int) -> list[str]:
    flags: dict[str, object] = {
        "client-cert-auth": "true",
        "trusted-ca-file": PKI / "etcd-ca.crt",
        "cert-file": PKI / "etcd-server.crt",
        "key-file": PKI / "etcd-server.key",
    }
    return [TENANT_ETCD, *_etcd(name, f"https://{sandbox.addresses.node}:{port}", peer_port, flags)[1:]]


def _cluster(sandbox: Sandbox) -> dict[str, list[str]]:
    addresses, etcd = sandbox.addresses, "http://127.0.0.1:2381"
    api_server: dict[str, object] = {
        "etcd-servers": etcd,
        "advertise-address": addresses.node,
        "bind-address": addresses.node,
        "service-cluster-ip-range": addresses.services,
        "authorization-mode": "Node,RBAC",
        "allow-privileged": "true",
        "client-ca-file": PKI / "ca.crt",
        "tls-cert-file": PKI / "apiserver.crt",
        "tls-private-key-file": PKI / "apiserver.key",
        "kubelet-client-certificate": PKI / "apiserver.crt",
        "kubelet-client-key": PKI / "apiserver.key",
        "kubelet-certificate-authority": PKI / "ca.crt",
        "kubelet-preferred-address-types": "InternalIP",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": PKI / "sa.pub",
        "service-account-signing-key-file": PKI / "sa.key",
        "audit-policy-file": CONFIG / "audit.json",
        "audit-log-path": NODE_ROOT / "audit.log",
        "audit-log-maxsize": 50,
        "audit-log-maxbackup": 1,
    }
    common: dict[str, object] = {"kubeconfig": PKI / "admin.conf", "leader-elect": "false", "secure-port": 0}
    controllers = common | {
        "service-account-private-key-file": PKI / "sa.key",
        "root-ca-file": PKI / "ca.crt",
        "flex-volume-plugin-dir": "/var/lib/volume-plugins",
        "node-monitor-period": "1s",
        "kube-api-qps": 200,
        "kube-api-burst": 400,
    }
    return {
        "etcd": _etcd("etcd", etcd, 2382, {}),
        "kube-apiserver": _command("kube-apiserver", api_server),
        "kube-controller-manager": _command("kube-controller-manager", controllers),
        "kube-scheduler": _command("kube-scheduler", common),
    }


def _node_agents(sandbox: Sandbox) -> dict[str, list[str]]:
    addresses = sandbox.addresses
    kubelet: dict[str, object] = {
        "config": CONFIG / "kubelet.json",
        "kubeconfig": PKI / "kubelet.conf",
        "node-ip": addresses.node,
    }
    proxy: dict[str, object] = {
        "kubeconfig": PKI / "admin.conf",
        "hostname-override": sandbox.node_name,
        "cluster-cidr": addresses.pods,
        "conntrack-max-per-core": 0,
        "oom-score-adj": 0,
        # This would let pods reach the node's loopback, where the cluster's own etcd is.
        "iptables-localhost-nodeports": "false",
    }
    return {
        "containerd": _command("containerd", {"config": CONFIG / "containerd.toml"}),
        "kubelet": _command("kubelet", kubelet),
        "kube-proxy": _command("kube-proxy", proxy),
        "coredns": ["coredns", "-conf", f"{CONFIG}/Corefile"],
    }


def _postgres(sandbox: Sandbox) -> list[str]:
    settings: dict[str, object] = {
        "hba_file": CONFIG / "pg_hba.conf",
        "listen_addresses": sandbox.addresses.node,
        "unix_socket_directories": "",
        "max_connections": 200,
        # The default leaves files in the host's /dev/shm after a crash.
        "dynamic_shared_memory_type": "mmap",
    }
    return ["postgres", "-D", str(POSTGRES_DATA), *_flags(settings)]

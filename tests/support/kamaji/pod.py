"""The pod template that Kamaji gives a tenant."""

from typing import TYPE_CHECKING

from planeyard_core.models.base import Document
from planeyard_core.spec.images import KINE_IMAGE
from planeyard_core.spec.reserved import EGRESS_CONFIG
from planeyard_sandbox.stores.postgresql import Postgresql

if TYPE_CHECKING:
    from tests.support.kamaji.tenant import KamajiTenant

PKI = "/etc/kubernetes/pki"
_CA_FOLDERS = ("/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates")
_TUNNEL = "/run/konnectivity"
_EGRESS = "/etc/kubernetes/konnectivity/configurations"


def pod_template(tenant: "KamajiTenant") -> Document:
    name, is_on_kine = tenant.name, tenant.store.uses_kine
    in_pki = [
        {
            "secret": {
                "name": f"{name}-{part}",
                "items": [{"key": key, "path": key} for key in files if "tls" not in key],
            }
        }
        for part, files in tenant.files.items()
        if part == "ca"
        or part.endswith(("ca-certificate", "sa-certificate", "server-certificate", "client-certificate"))
    ]
    if not is_on_kine:
        items = [{"key": key, "path": f"etcd/{key}"} for key in tenant.files["datastore-certificate"]]
        in_pki.append({"secret": {"name": f"{name}-datastore-certificate", "items": items}})
    volumes: Document = {"etc-kubernetes-pki": {"projected": {"sources": in_pki}}}
    volumes |= {_volume_at(folder): {"secret": {"secretName": f"{name}-ca"}} for folder in _CA_FOLDERS}
    for part in ("scheduler-kubeconfig", "controller-manager-kubeconfig"):
        volumes[part] = {"secret": {"secretName": f"{name}-{part}"}}
    shared = {PKI: "etc-kubernetes-pki"} | {folder: _volume_at(folder) for folder in _CA_FOLDERS}
    flags, mounts, sidecars = _api_server_flags(tenant), dict(shared), []
    if is_on_kine:
        volumes["kine-uds"], mounts["/uds"] = {"emptyDir": {"medium": "Memory"}}, "kine-uds"
        sidecars.append(_kine(tenant))
    if tenant.has_konnectivity:
        volumes["konnectivity-uds"] = {"emptyDir": {"medium": "Memory"}}
        volumes["egress-selector-configuration"] = {"configMap": {"name": f"{name}-{EGRESS_CONFIG}"}}
        volumes["konnectivity-server-kubeconfig"] = {"secret": {"secretName": f"{name}-konnectivity-kubeconfig"}}
        mounts |= {_TUNNEL: "konnectivity-uds", _EGRESS: "egress-selector-configuration"}
        flags["egress-selector-config-file"] = f"{_EGRESS}/egress-selector-configuration.yaml"
        sidecars.append(_konnectivity())
    containers = [
        _program(tenant, "kube-apiserver", flags, mounts, 6443, "/readyz"),
        _program(tenant, "kube-scheduler", _logins("scheduler"), {"/etc/kubernetes": "scheduler-kubeconfig"}, 10259),
        _program(
            tenant,
            "kube-controller-manager",
            _controller_flags(tenant),
            {"/etc/kubernetes": "controller-manager-kubeconfig"} | shared,
            10257,
        ),
    ]
    labels = {"kamaji.clastix.io/name": name, "kamaji.clastix.io/component": "deployment"}
    labels["component.kamaji.clastix.io/ca"] = tenant.checksum("ca")
    annotations = {"storage.kamaji.clastix.io/config": tenant.checksum("datastore-config")}
    spec = {"containers": containers + sidecars, "volumes": [{"name": key, **one} for key, one in volumes.items()]}
    return {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}


def _volume_at(folder: str) -> str:
    return folder[1:].replace("/", "-")


def _container(name: str, image: str, command: str, flags: Document, mounts: dict[str, str]) -> Document:
    return {
        "name": name,
        "image": image,
        "command": [command],
        "args": [f"--{flag}={value}" for flag, value in sorted(flags.items())],
        "volumeMounts": [{"name": volume, "mountPath": path} for path, volume in mounts.items()],
    }


def _program(
    tenant: "KamajiTenant", name: str, flags: Document, mounts: dict[str, str], port: int, ready_at: str = "/healthz"
) -> Document:
    # Kamaji's probes run every 10 s, which would only make each test wait.
    probe = {"httpGet": {"path": ready_at, "port": port, "scheme": "HTTPS"}, "periodSeconds": 1, "failureThreshold": 30}
    image = f"registry.k8s.io/{name}:{tenant.spec['kubernetes']['version']}"
    return _container(name, image, name, flags, mounts) | {"readinessProbe": probe}


def _api_server_flags(tenant: "KamajiTenant") -> Document:
    store = tenant.store
    on_etcd = {
        "etcd-servers": f"https://{store.host}:{store.port}",
        "etcd-prefix": f"/{tenant.schema}",
        "etcd-compaction-interval": 0,
        **{
            f"etcd-{flag}file": f"{PKI}/etcd/{file}"
            for flag, file in (("ca", "ca.crt"), ("cert", "server.crt"), ("key", "server.key"))
        },
    }
    files = {
        "client-ca-file": "ca.crt",
        "tls-cert-file": "apiserver.crt",
        "tls-private-key-file": "apiserver.key",
        "kubelet-client-certificate": "apiserver-kubelet-client.crt",
        "kubelet-client-key": "apiserver-kubelet-client.key",
        "proxy-client-cert-file": "front-proxy-client.crt",
        "proxy-client-key-file": "front-proxy-client.key",
        "requestheader-client-ca-file": "front-proxy-ca.crt",
        "service-account-key-file": "sa.pub",
        "service-account-signing-key-file": "sa.key",
    }
    return {
        **({"etcd-servers": "unix:///uds/kine"} if store.uses_kine else on_etcd),
        **{flag: f"{PKI}/{file}" for flag, file in files.items()},
        "advertise-address": tenant.address,
        "allow-privileged": "true",
        "authorization-mode": "Node,RBAC",
        "enable-bootstrap-token-auth": "true",
        "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
        "requestheader-allowed-names": "front-proxy-client",
        "requestheader-username-headers": "X-Remote-User",
        "secure-port": 6443,
        "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
        "service-cluster-ip-range": "10.96.0.0/16",
    }


def _logins(program: str) -> Document:
    flags = ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig")
    return dict.fromkeys(flags, f"/etc/kubernetes/{program}.conf") | {"bind-address": "0.0.0.0", "leader-elect": "true"}


def _controller_flags(tenant: "KamajiTenant") -> Document:
    return _logins("controller-manager") | {
        **dict.fromkeys(("client-ca-file", "root-ca-file", "cluster-signing-cert-file"), f"{PKI}/ca.crt"),
        "allocate-node-cidrs": "true",
        "cluster-cidr": "10.244.0.0/16",
        "cluster-name": tenant.name,
        "cluster-signing-key-file": f"{PKI}/ca.key",
        "controllers": "*,bootstrapsigner,tokencleaner",
        "service-account-private-key-file": f"{PKI}/sa.key",
        "service-cluster-ip-range": "10.96.0.0/16",
        "use-service-account-credentials": "true",
    }


def _kine(tenant: "KamajiTenant") -> Document:
    endpoint = "postgres://{}@{}/{}" if isinstance(tenant.store, Postgresql) else "mysql://{}@tcp({})/{}"
    flags = {
        "endpoint": endpoint.format("$(DB_USER):$(DB_PASSWORD)", "$(DB_CONNECTION_STRING)", "$(DB_SCHEMA)"),
        "listen-address": "unix:///uds/kine",
    }
    variables = {"envFrom": [{"secretRef": {"name": f"{tenant.name}-datastore-config"}}]}
    return _container("kine", KINE_IMAGE, "/bin/kine", flags, {"/uds": "kine-uds"}) | variables


def _konnectivity() -> Document:
    flags = {
        "uds-name": f"{_TUNNEL}/konnectivity-server.socket",
        "cluster-cert": f"{PKI}/apiserver.crt",
        "cluster-key": f"{PKI}/apiserver.key",
        "kubeconfig": "/etc/kubernetes/konnectivity/konnectivity-server.conf",
        **{"mode": "grpc", "server-port": 0, "agent-port": 8132, "admin-port": 8133, "health-port": 8134},
        **{"agent-namespace": "kube-system", "agent-service-account": "konnectivity-agent", "server-count": 1},
        "authentication-audience": "system:konnectivity-server",
    }
    mounts = {PKI: "etc-kubernetes-pki", _TUNNEL: "konnectivity-uds"}
    mounts["/etc/kubernetes/konnectivity"] = "konnectivity-server-kubeconfig"
    image = "registry.k8s.io/kas-network-proxy/proxy-server:v0.34.0"
    return _container("konnectivity-server", image, "/proxy-server", flags, mounts)

"""The three containers of a control plane."""

from planeyard_core.models.base import Document
from planeyard_core.models.spec import CONTROLLER_MANAGER_PORT, SCHEDULER_PORT
from planeyard_worker.render.blueprint import Blueprint

PKI_VOLUME = "etc-kubernetes-pki"
CONTROLLER_MANAGER_PKI_VOLUME = "controller-manager-pki"
CONTROLLER_MANAGER_VOLUME = "controller-manager-kubeconfig"
SCHEDULER_VOLUME = "scheduler-kubeconfig"

_CONFIG = "/etc/kubernetes"
_PKI = f"{_CONFIG}/pki"
_REQUEST_HEADERS = {
    "requestheader-client-ca-file": f"{_PKI}/front-proxy-ca.crt",
    "requestheader-allowed-names": "front-proxy-client",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-username-headers": "X-Remote-User",
}


def api_server(blueprint: Blueprint, address: str) -> Document:
    network, storage = blueprint.spec.network_profile, blueprint.storage
    flags = {
        "advertise-address": address,
        "secure-port": str(network.port),
        "service-cluster-ip-range": network.service_cidr,
        "allow-privileged": "true",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
        "enable-bootstrap-token-auth": "true",
        "client-ca-file": f"{_PKI}/ca.crt",
        "tls-cert-file": f"{_PKI}/apiserver.crt",
        "tls-private-key-file": f"{_PKI}/apiserver.key",
        "kubelet-client-certificate": f"{_PKI}/apiserver-kubelet-client.crt",
        "kubelet-client-key": f"{_PKI}/apiserver-kubelet-client.key",
        "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
        "proxy-client-cert-file": f"{_PKI}/front-proxy-client.crt",
        "proxy-client-key-file": f"{_PKI}/front-proxy-client.key",
        **_REQUEST_HEADERS,
        "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
        "service-account-key-file": f"{_PKI}/sa.pub",
        "service-account-signing-key-file": f"{_PKI}/sa.key",
        "etcd-servers": ",".join(f"https://{endpoint}" for endpoint in storage.endpoints),
        "etcd-prefix": f"/{storage.name}",
        # Compaction covers the whole store, so it is not one tenant's to do.
        "etcd-compaction-interval": "0",
        "etcd-cafile": f"{_PKI}/etcd/ca.crt",
        "etcd-certfile": f"{_PKI}/etcd/server.crt",
        "etcd-keyfile": f"{_PKI}/etcd/server.key",
        # Serve until the Service has forgotten this pod, then end watches instead of waiting for them.
        "shutdown-delay-duration": "2s",
        "shutdown-send-retry-after": "true",
        "shutdown-watch-termination-grace-period": "1s",
    }
    image = blueprint.spec.control_plane.deployment.registry_settings.api_server_image
    container = _container(blueprint, "kube-apiserver", image, flags, {PKI_VOLUME: _PKI})
    # Upstream's binary carries this as a file capability, and cannot be executed without it.
    container["securityContext"]["capabilities"]["add"] = ["NET_BIND_SERVICE"]
    # No startup probe: the kubelet would need one more sync of the pod between that and readiness.
    liveness = _probe(network.port, "/livez", 10, 6) | {"initialDelaySeconds": 240}
    return container | {"readinessProbe": _probe(network.port, "/readyz", 1, 5), "livenessProbe": liveness}


def scheduler(blueprint: Blueprint) -> Document:
    # Without this the scheduler holds its health port back until the API server has answered.
    flags = _client_flags("scheduler.conf") | {"authentication-skip-lookup": "true"}
    image = blueprint.spec.control_plane.deployment.registry_settings.scheduler_image
    container = _container(blueprint, "kube-scheduler", image, flags, {SCHEDULER_VOLUME: _CONFIG})
    return container | _health_probes(SCHEDULER_PORT)


def controller_manager(blueprint: Blueprint) -> Document:
    network = blueprint.spec.network_profile
    flags = {
        **_client_flags("controller-manager.conf"),
        **_REQUEST_HEADERS,
        "allocate-node-cidrs": "true",
        "cluster-name": blueprint.name,
        "cluster-cidr": network.pod_cidr,
        "service-cluster-ip-range": network.service_cidr,
        "controllers": "*,bootstrapsigner,tokencleaner",
        "use-service-account-credentials": "true",
        "client-ca-file": f"{_PKI}/ca.crt",
        "root-ca-file": f"{_PKI}/ca.crt",
        "cluster-signing-cert-file": f"{_PKI}/ca.crt",
        "cluster-signing-key-file": f"{_PKI}/ca.key",
        "service-account-private-key-file": f"{_PKI}/sa.key",
    }
    image = blueprint.spec.control_plane.deployment.registry_settings.controller_manager_image
    mounts = {CONTROLLER_MANAGER_VOLUME: _CONFIG, CONTROLLER_MANAGER_PKI_VOLUME: _PKI}
    container = _container(blueprint, "kube-controller-manager", image, flags, mounts)
    return container | _health_probes(CONTROLLER_MANAGER_PORT)


def _client_flags(file: str) -> dict[str, str]:
    logins = dict.fromkeys(("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"), f"{_CONFIG}/{file}")
    return logins | {"bind-address": "0.0.0.0", "leader-elect": "true"}


def _container(blueprint: Blueprint, name: str, image: str, flags: dict[str, str], mounts: dict[str, str]) -> Document:
    registry = blueprint.spec.control_plane.deployment.registry_settings
    return {
        "name": name,
        "image": f"{registry.registry}/{image}:{blueprint.spec.kubernetes.version}{registry.tag_suffix}",
        "command": [name],
        "args": [f"--{flag}={value}" for flag, value in sorted(flags.items())],
        "volumeMounts": [{"name": volume, "mountPath": path, "readOnly": True} for volume, path in mounts.items()],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def _health_probes(port: int) -> Document:
    """Probed each second while starting, since the tenant waits for it; patiently afterwards."""
    return {"startupProbe": _probe(port, "/healthz", 1, 300), "livenessProbe": _probe(port, "/healthz", 10, 6)}


def _probe(port: int, path: str, period: int, failures: int) -> Document:
    return {
        "httpGet": {"scheme": "HTTPS", "port": port, "path": path},
        "periodSeconds": period,
        "timeoutSeconds": 5,
        "failureThreshold": failures,
    }

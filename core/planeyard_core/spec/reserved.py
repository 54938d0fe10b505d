"""Lists the names, paths, ports and flags that are ours. A test compares what is rendered with these lists.

They include those of optional sidecars, so that turning one on never makes a stored spec invalid.
"""

from dataclasses import dataclass

CONTROLLER_MANAGER_PORT = 10257
SCHEDULER_PORT = 10259
KONNECTIVITY_ADMIN_PORT, KONNECTIVITY_HEALTH_PORT = 8133, 8134
PROXY_PORT = 8135

CONFIG_FOLDER = "/etc/kubernetes"
PKI_FOLDER = f"{CONFIG_FOLDER}/pki"
KINE_SOCKET_FOLDER, KINE_CERTIFICATES_FOLDER, KINE_DATA_FOLDER = "/uds", "/certs", "/data"
KONNECTIVITY_SOCKET_FOLDER, EGRESS_FOLDER = "/run/konnectivity", f"{CONFIG_FOLDER}/konnectivity/configurations"
EGRESS_FILE = "egress-selector-configuration.yaml"
# A spec may mount folders inside ours, so files that Kamaji does not have go into one with this name.
OWN_FOLDER = "planeyard"
API_SERVER_FILES = AUTHENTICATION_FILE, AUDIT_POLICY_FILE, AUDIT_WEBHOOK_FILE = (
    "authentication.json",
    "audit-policy.json",
    "audit-webhook.json",
)
CA_FOLDERS = ("/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates")

PKI_VOLUME = "etc-kubernetes-pki"
CA_VOLUME = "etc-ca-certificates"
# Kamaji has a copy under each of these names. Ours are made only for a sidecar that mounts one.
CA_VOLUME_ALIASES = ("usr-share-ca-certificates", "usr-local-share-ca-certificates")
CONTROLLER_MANAGER_PKI_VOLUME = "controller-manager-pki"
CONTROLLER_MANAGER_VOLUME = "controller-manager-kubeconfig"
SCHEDULER_VOLUME = "scheduler-kubeconfig"
KINE_SOCKET_VOLUME = "kine-uds"
KINE_CERTIFICATES_VOLUME = "kine-certs"
KINE_DATA_VOLUME = "kine-data"
AUDIT_LOG_VOLUME = "planeyard-audit-log"
KONNECTIVITY_SOCKET_VOLUME = "konnectivity-uds"
KONNECTIVITY_VOLUME = "konnectivity-server-kubeconfig"
EGRESS_VOLUME = "egress-selector-configuration"
PROXY_VOLUME = "apiserver-proxy"

# Every pod has these, so a sidecar may mount them.
SHARED_VOLUMES = frozenset(
    {PKI_VOLUME, CA_VOLUME, CONTROLLER_MANAGER_PKI_VOLUME, CONTROLLER_MANAGER_VOLUME, SCHEDULER_VOLUME}
)
# A sidecar may mount these too. In a pod without kine or konnectivity they are empty.
OPTIONAL_VOLUMES = frozenset(
    {KINE_SOCKET_VOLUME, KINE_CERTIFICATES_VOLUME, KONNECTIVITY_SOCKET_VOLUME, KONNECTIVITY_VOLUME, EGRESS_VOLUME}
)
VOLUMES = (
    SHARED_VOLUMES
    | OPTIONAL_VOLUMES
    | {AUDIT_LOG_VOLUME, *CA_VOLUME_ALIASES, KINE_DATA_VOLUME, "kine-config", PROXY_VOLUME}
)

KINE, KONNECTIVITY, PROXY = "kine", "konnectivity-server", "apiserver-proxy"
CONTAINERS = frozenset({"kube-apiserver", "kube-controller-manager", "kube-scheduler", KONNECTIVITY, KINE, PROXY})
API_SERVER_PORT_NAME = "kube-apiserver"
# These fields set the ports of the Service, by port name.
PORT_FIELDS = {API_SERVER_PORT_NAME: "networkProfile.port", KONNECTIVITY: "addons.konnectivity.server.port"}
PORT_NAMES = frozenset(PORT_FIELDS)
# The Deployment controller writes the last, and would fight us over it for ever.
METADATA_DOMAINS = ("kamaji.clastix.io", "planeyard.io", "deployment.kubernetes.io")

# Each of these names is a suffix, which follows the resource's name and a dash.
EGRESS_CONFIG = "konnectivity-egress-selector-configuration"
CONFIG_MAPS = frozenset({"kubeadmconfig", EGRESS_CONFIG})
SECRETS = frozenset(
    {
        "ca",
        "front-proxy-ca-certificate",
        "sa-certificate",
        "api-server-certificate",
        "api-server-kubelet-client-certificate",
        "front-proxy-client-certificate",
        "admin-kubeconfig",
        "controller-manager-kubeconfig",
        "scheduler-kubeconfig",
        "datastore-config",
        "datastore-certificate",
        "encryption-config",
        "planeyard-config",
        "konnectivity-certificate",
        "konnectivity-kubeconfig",
        "apiserver-proxy-certificate",
    }
)


@dataclass(frozen=True)
class Program:
    container: str
    field: str
    """This is the program's key under `extraArgs`, `resources` and the like."""
    attribute: str
    paths: frozenset[str]
    """A mount at one of these would replace or hide something of ours."""
    fixed_flags: frozenset[str]


def _paths(program: str, *paths: str) -> frozenset[str]:
    return frozenset({"/", "/usr", "/usr/local", "/usr/local/bin", f"/usr/local/bin/{program}", *paths})


def _pki(*files: str) -> list[str]:
    return [PKI_FOLDER, *(f"{PKI_FOLDER}/{file}" for file in files)]


API_SERVER = Program(
    "kube-apiserver",
    "apiServer",
    "api_server",
    _paths(
        "kube-apiserver",
        *CA_FOLDERS,
        *_pki("ca.crt", "front-proxy-ca.crt", "sa.pub", "sa.key", "apiserver.crt", "apiserver.key"),
        *_pki("apiserver-kubelet-client.crt", "apiserver-kubelet-client.key"),
        *_pki("front-proxy-client.crt", "front-proxy-client.key"),
        *_pki("etcd", "etcd/ca.crt", "etcd/server.crt", "etcd/server.key"),
        *_pki("encryption.yaml", OWN_FOLDER, *(f"{OWN_FOLDER}/{file}" for file in API_SERVER_FILES)),
        KINE_SOCKET_FOLDER,
        KONNECTIVITY_SOCKET_FOLDER,
        EGRESS_FOLDER,
    ),
    frozenset(
        {
            "advertise-address",
            "endpoint-reconciler-type",
            "secure-port",
            "service-cluster-ip-range",
            "enable-admission-plugins",
            "kubelet-preferred-address-types",
            "client-ca-file",
            "tls-cert-file",
            "tls-private-key-file",
            "kubelet-client-certificate",
            "kubelet-client-key",
            "proxy-client-cert-file",
            "proxy-client-key-file",
            "requestheader-allowed-names",
            "requestheader-client-ca-file",
            "service-account-key-file",
            "service-account-signing-key-file",
            "etcd-servers",
            "etcd-servers-overrides",
            "etcd-prefix",
            "etcd-compaction-interval",
            "etcd-cafile",
            "etcd-certfile",
            "etcd-keyfile",
        }
    ),
)
SCHEDULER = Program(
    "kube-scheduler",
    "scheduler",
    "scheduler",
    _paths(
        "kube-scheduler",
        CONFIG_FOLDER,
        f"{CONFIG_FOLDER}/scheduler.conf",
        f"{CONFIG_FOLDER}/{OWN_FOLDER}",
        f"{CONFIG_FOLDER}/{OWN_FOLDER}/ca.crt",
    ),
    frozenset({"kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig", "leader-elect", "secure-port"}),
)
CONTROLLER_MANAGER = Program(
    "kube-controller-manager",
    "controllerManager",
    "controller_manager",
    _paths(
        "kube-controller-manager",
        CONFIG_FOLDER,
        f"{CONFIG_FOLDER}/controller-manager.conf",
        *CA_FOLDERS,
        *_pki("ca.crt", "ca.key", "front-proxy-ca.crt", "sa.key", OWN_FOLDER, f"{OWN_FOLDER}/tls.crt"),
    ),
    frozenset({"secure-port"}),
)
PROGRAMS = (API_SERVER, SCHEDULER, CONTROLLER_MANAGER)
KINE_SIDECAR = Program(
    KINE,
    "kine",
    "kine",
    frozenset({"/bin", "/bin/kine", KINE_SOCKET_FOLDER, KINE_CERTIFICATES_FOLDER, KINE_DATA_FOLDER}),
    frozenset({"endpoint", "listen-address"}),
)
KONNECTIVITY_FLAGS = frozenset(
    {
        *("uds-name", "cluster-cert", "cluster-key", "mode", "server-port", "agent-port", "admin-port", "health-port"),
        *("agent-namespace", "agent-service-account", "kubeconfig", "authentication-audience"),
    }
)
AGENT_PORT_FLAGS = ("admin-server-port", "health-server-port")

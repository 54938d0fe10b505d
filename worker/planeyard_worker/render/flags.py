"""The command lines of the components: our flags in order of name, then the spec's as they were given."""

import re
from collections.abc import Sequence

from planeyard_core.spec.arguments import audit_log_folder, flag_values, parse_flags
from planeyard_core.spec.reserved import CONFIG_FOLDER, EGRESS_FOLDER, KINE_SOCKET_FOLDER, PKI_FOLDER
from planeyard_worker.render.blueprint import Blueprint, Storage

KINE_SOCKET = f"unix://{KINE_SOCKET_FOLDER}/kine"
EGRESS_FILE = "egress-selector-configuration.yaml"

_REQUEST_HEADERS = {
    "requestheader-client-ca-file": f"{PKI_FOLDER}/front-proxy-ca.crt",
    "requestheader-allowed-names": "front-proxy-client",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-username-headers": "X-Remote-User",
}


def api_server_arguments(blueprint: Blueprint, advertised: str) -> list[str]:
    spec, storage = blueprint.spec, blueprint.storage
    network, deployment = spec.network_profile, spec.control_plane.deployment
    flags = {
        "advertise-address": advertised,
        "secure-port": str(network.port),
        # Replicas share one address, so one that stops would take it out of `kubernetes.default` for all.
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": ",".join(network.service_cidrs),
        "allow-privileged": "true",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": ",".join(_admission_plugins(blueprint)),
        "enable-bootstrap-token-auth": "true",
        "client-ca-file": f"{PKI_FOLDER}/ca.crt",
        "tls-cert-file": f"{PKI_FOLDER}/apiserver.crt",
        "tls-private-key-file": f"{PKI_FOLDER}/apiserver.key",
        "kubelet-client-certificate": f"{PKI_FOLDER}/apiserver-kubelet-client.crt",
        "kubelet-client-key": f"{PKI_FOLDER}/apiserver-kubelet-client.key",
        "kubelet-preferred-address-types": ",".join(spec.kubernetes.kubelet.preferred_address_types),
        "proxy-client-cert-file": f"{PKI_FOLDER}/front-proxy-client.crt",
        "proxy-client-key-file": f"{PKI_FOLDER}/front-proxy-client.key",
        **_REQUEST_HEADERS,
        "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
        "service-account-key-file": f"{PKI_FOLDER}/sa.pub",
        "service-account-signing-key-file": f"{PKI_FOLDER}/sa.key",
        "encryption-provider-config": f"{PKI_FOLDER}/encryption.yaml",
        **_storage_flags(storage),
        # Serve until the Service has forgotten this pod, then end watches instead of waiting for them.
        "shutdown-delay-duration": "2s",
        "shutdown-send-retry-after": "true",
        "shutdown-watch-termination-grace-period": "1s",
    }
    if "authorization-config" in flag_values(deployment.extra_args.api_server):
        del flags["authorization-mode"]
    if spec.konnectivity:
        flags["egress-selector-config-file"] = f"{EGRESS_FOLDER}/{EGRESS_FILE}"
    if audit_log_folder(deployment):
        # The log is on the node's disk, and by default every old file of it is kept.
        flags |= {"audit-log-maxsize": "100", "audit-log-maxbackup": "2"}
    return join_flags(flags, deployment.extra_args.api_server)


def scheduler_arguments(blueprint: Blueprint) -> list[str]:
    # Without this the scheduler holds its health port back until the API server has answered.
    flags = _client_flags("scheduler.conf") | {"authentication-skip-lookup": "true"}
    given = blueprint.spec.control_plane.deployment.extra_args.scheduler
    return join_flags(flags | _election_flags(blueprint, given), given)


def controller_manager_arguments(blueprint: Blueprint) -> list[str]:
    network = blueprint.spec.network_profile
    flags = {
        **_client_flags("controller-manager.conf"),
        **_REQUEST_HEADERS,
        "allocate-node-cidrs": "true",
        "cluster-name": blueprint.name,
        "cluster-cidr": ",".join(network.pod_cidrs),
        "service-cluster-ip-range": ",".join(network.service_cidrs),
        "controllers": "*,bootstrapsigner,tokencleaner",
        "use-service-account-credentials": "true",
        "client-ca-file": f"{PKI_FOLDER}/ca.crt",
        "root-ca-file": f"{PKI_FOLDER}/ca.crt",
        "cluster-signing-cert-file": f"{PKI_FOLDER}/ca.crt",
        "cluster-signing-key-file": f"{PKI_FOLDER}/ca.key",
        "service-account-private-key-file": f"{PKI_FOLDER}/sa.key",
    }
    given = blueprint.spec.control_plane.deployment.extra_args.controller_manager
    return join_flags(flags | _election_flags(blueprint, given), given)


def _election_flags(blueprint: Blueprint, given: Sequence[str]) -> dict[str, str]:
    """A leader exits if it cannot renew its lease in time, and by default a stall of 10 s is enough for that."""
    timing = {"leader-elect-lease-duration": "90s", "leader-elect-renew-deadline": "80s"}
    # One of ours beside one of the spec's could contradict it, and the program would not start.
    return {} if blueprint.render_revision < 2 or timing.keys() & flag_values(given).keys() else timing


def _storage_flags(storage: Storage) -> dict[str, str]:
    if storage.uses_kine:
        return {"etcd-servers": KINE_SOCKET, "etcd-compaction-interval": f"{storage.access.compaction_seconds}s"}
    return {
        "etcd-servers": ",".join(f"https://{endpoint}" for endpoint in storage.access.endpoints),
        "etcd-prefix": f"/{storage.name}",
        # Compaction covers the whole store, so it is not one tenant's to do.
        "etcd-compaction-interval": "0",
        "etcd-cafile": f"{PKI_FOLDER}/etcd/ca.crt",
        "etcd-certfile": f"{PKI_FOLDER}/etcd/server.crt",
        "etcd-keyfile": f"{PKI_FOLDER}/etcd/server.key",
    }


def _admission_plugins(blueprint: Blueprint) -> list[str]:
    """The API server does not start if one is both enabled and disabled."""
    given = parse_flags(blueprint.spec.control_plane.deployment.extra_args.api_server)
    lists = (flag.value or "" for flag in given if flag.name == "disable-admission-plugins")
    disabled = {name for names in lists for name in names.split(",")}
    wanted = dict.fromkeys([*blueprint.spec.kubernetes.admission_controllers, "NodeRestriction"])
    return [name for name in wanted if name not in disabled]


def _client_flags(file: str) -> dict[str, str]:
    logins = dict.fromkeys(
        ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"), f"{CONFIG_FOLDER}/{file}"
    )
    return logins | {"bind-address": "0.0.0.0", "leader-elect": "true"}


def join_flags(ours: dict[str, str], given: Sequence[str]) -> list[str]:
    replaced = flag_values(given)
    kept = [f"--{name}={value}" for name, value in sorted(ours.items()) if name not in replaced]
    # The kubelet would expand $(NAME), and turn $$ into $.
    return kept + [re.sub(r"\$(?=[$(])", "$$", argument) for argument in given]

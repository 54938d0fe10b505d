"""Konnectivity's half in the control plane: a sidecar that agents dial, and that the API server reaches nodes by."""

import json
import re

from planeyard_core.models.base import Document
from planeyard_core.spec import reserved
from planeyard_core.spec.addons import Konnectivity
from planeyard_core.spec.images import KONNECTIVITY, tag_for
from planeyard_core.spec.security import socket_server_context
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import KONNECTIVITY_USER
from planeyard_worker.render.flags import EGRESS_FILE, join_flags
from planeyard_worker.render.secrets import checksum_annotation

AGENT = "konnectivity-agent"
# Behind NAT an idle connection is forgotten within minutes, and the default is an hour.
KEEPALIVE = "30s"

_SOCKET = f"{reserved.KONNECTIVITY_SOCKET_FOLDER}/konnectivity-server.socket"


def konnectivity_tag(blueprint: Blueprint, given: str | None) -> str:
    return given or tag_for(blueprint.images, KONNECTIVITY, blueprint.spec.kubernetes.minor)


def knows_leases(tag: str | None) -> bool:
    """Servers announce themselves in leases, so that no pod holds their count. Releases before 0.31 cannot."""
    release = re.match(r"v?0\.([0-9]+)\.", tag or "")
    return not release or int(release[1]) >= 31


def konnectivity_server(blueprint: Blueprint, konnectivity: Konnectivity) -> Document:
    server, folder = konnectivity.server, reserved.CONFIG_FOLDER
    flags = {
        "uds-name": _SOCKET,
        "delete-existing-uds-file": "true",
        "mode": "grpc",
        "server-port": "0",
        "agent-port": str(server.port),
        "admin-port": str(reserved.KONNECTIVITY_ADMIN_PORT),
        "health-port": str(reserved.KONNECTIVITY_HEALTH_PORT),
        "cluster-cert": f"{folder}/tls.crt",
        "cluster-key": f"{folder}/tls.key",
        "kubeconfig": f"{folder}/konnectivity-server.conf",
        "agent-namespace": "kube-system",
        "agent-service-account": AGENT,
        "authentication-audience": KONNECTIVITY_USER,
        "keepalive-time": KEEPALIVE,
    }
    if knows_leases(server.version):
        flags["enable-lease-controller"] = "true"
    ports = {
        "agentport": server.port,
        "adminport": reserved.KONNECTIVITY_ADMIN_PORT,
        "healthport": reserved.KONNECTIVITY_HEALTH_PORT,
    }
    return {
        "name": reserved.KONNECTIVITY,
        "image": f"{server.image}:{konnectivity_tag(blueprint, server.version)}",
        "command": ["/proxy-server"],
        "args": join_flags(flags, server.extra_args),
        "ports": [{"name": name, "containerPort": port, "protocol": "TCP"} for name, port in ports.items()],
        "volumeMounts": [
            {"name": reserved.KONNECTIVITY_VOLUME, "mountPath": folder, "readOnly": True},
            {"name": reserved.KONNECTIVITY_SOCKET_VOLUME, "mountPath": reserved.KONNECTIVITY_SOCKET_FOLDER},
        ],
        # No readiness probe: it is ready only once it has an agent, and agents reach only ready pods.
        "livenessProbe": liveness_probe(reserved.KONNECTIVITY_HEALTH_PORT),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": socket_server_context(blueprint.spec.control_plane.deployment, server.security_context),
        **({"resources": server.resources} if server.resources else {}),
    }


def liveness_probe(port: int) -> Document:
    action = {"port": port, "path": "/healthz"}
    return {"httpGet": action, "initialDelaySeconds": 30, "timeoutSeconds": 5, "failureThreshold": 6}


def render_egress_config(blueprint: Blueprint) -> Document | None:
    if not blueprint.spec.konnectivity:
        return None
    connection = {"proxyProtocol": "GRPC", "transport": {"uds": {"udsName": _SOCKET}}}
    config = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }
    data = {EGRESS_FILE: json.dumps(config)}
    metadata = blueprint.metadata(reserved.EGRESS_CONFIG, blueprint.name_of(reserved.EGRESS_CONFIG))
    metadata["annotations"] = checksum_annotation(data)
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}

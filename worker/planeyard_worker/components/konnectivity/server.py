"""Konnectivity's half in the control plane: a sidecar that agents dial, and that the API server reaches nodes by."""

import re

from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import Subject
from planeyard_core.pki.identity import Identity, Keys
from planeyard_core.spec import reserved
from planeyard_core.spec.addons import Konnectivity
from planeyard_core.spec.images import KONNECTIVITY, tag_for
from planeyard_core.spec.security import socket_server_context
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import KONNECTIVITY_USER, IssuerAndSubject, LeafName
from planeyard_worker.render.draining import outlasting_the_drain
from planeyard_worker.render.egress_selector import egress_config, egress_volume
from planeyard_worker.render.flags import join_flags
from planeyard_worker.render.secrets import (
    KUBECONFIG,
    Part,
    Secrets,
    certificate_secret,
    kubeconfig_of,
    secret,
)
from planeyard_worker.render.volumes import projected_volume, secret_files, socket_volume

AGENT = "konnectivity-agent"
# Behind NAT an idle connection is forgotten within minutes, and the default is an hour.
KEEPALIVE = "30s"
# The API server dials the first. If HAProxy listens there, konnectivity's server has the second.
EGRESS_SOCKET = f"{reserved.KONNECTIVITY_SOCKET_FOLDER}/konnectivity-server.socket"
SOCKET_BEHIND_PROXY = f"{reserved.KONNECTIVITY_SOCKET_FOLDER}/behind-proxy.socket"

_KUBECONFIG_FILE = "konnectivity-server.conf"


class KonnectivityServer(Component):
    addon = "konnectivity"

    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        """It has a certificate of its own, so that it needs no key of the API server's."""
        assert addresses.tunnel
        outer = (addresses.cluster_ip, addresses.host, addresses.advertised, addresses.public_host)
        names = {addresses.tunnel[0], *outer, *blueprint.spec.network_profile.cert_sans}
        return {LeafName.KONNECTIVITY: (identity.issuer, Subject(KONNECTIVITY_USER, server_names=tuple(sorted(names))))}

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        secrets = certificate_secret(
            blueprint, Part.KONNECTIVITY_CERTIFICATE, "tls", keys.leaves[LeafName.KONNECTIVITY]
        )
        secrets[Part.KONNECTIVITY_CERTIFICATE]["type"] = "kubernetes.io/tls"
        login = kubeconfig_of(blueprint, keys, LeafName.KONNECTIVITY, KONNECTIVITY_USER)
        return secrets | secret(blueprint, Part.KONNECTIVITY_KUBECONFIG, {_KUBECONFIG_FILE: login}, KUBECONFIG)

    def config_maps(self, blueprint: Blueprint, addresses: Addresses) -> list[Document]:
        connection = {"proxyProtocol": "GRPC", "transport": {"uds": {"udsName": EGRESS_SOCKET}}}
        return [egress_config(blueprint, {"cluster": connection})]

    def containers(self, blueprint: Blueprint, addresses: Addresses) -> list[Document]:
        assert blueprint.addons.konnectivity
        return [_container(blueprint, blueprint.addons.konnectivity)]

    def volumes(self, blueprint: Blueprint) -> list[Document]:
        certificate = secret_files(blueprint, Part.KONNECTIVITY_CERTIFICATE, "tls.crt", "tls.key")
        login = secret_files(blueprint, Part.KONNECTIVITY_KUBECONFIG, _KUBECONFIG_FILE)
        return [
            socket_volume(reserved.KONNECTIVITY_SOCKET_VOLUME),
            egress_volume(blueprint),
            projected_volume(reserved.KONNECTIVITY_VOLUME, certificate, login),
        ]


def konnectivity_tag(blueprint: Blueprint, given: str | None) -> str:
    return given or tag_for(blueprint.images, KONNECTIVITY, blueprint.spec.kubernetes.minor)


def knows_leases(tag: str | None) -> bool:
    """Says whether this release counts servers by their leases, as 0.31 and later do.

    No pod then needs the number of servers as a flag.
    """
    release = re.match(r"v?0\.([0-9]+)\.", tag or "")
    return not release or int(release[1]) >= 31


def _container(blueprint: Blueprint, konnectivity: Konnectivity) -> Document:
    server, folder = konnectivity.server, reserved.CONFIG_FOLDER
    flags = {
        "uds-name": SOCKET_BEHIND_PROXY if blueprint.may_use_haproxy else EGRESS_SOCKET,
        "delete-existing-uds-file": "true",
        "mode": "grpc",
        "server-port": "0",
        "agent-port": str(server.port),
        "admin-port": str(reserved.KONNECTIVITY_ADMIN_PORT),
        "health-port": str(reserved.KONNECTIVITY_HEALTH_PORT),
        "cluster-cert": f"{folder}/tls.crt",
        "cluster-key": f"{folder}/tls.key",
        "kubeconfig": f"{folder}/{_KUBECONFIG_FILE}",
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
        "lifecycle": outlasting_the_drain(blueprint),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": socket_server_context(blueprint.spec.control_plane.deployment, server.security_context),
        **({"resources": server.resources} if server.resources else {}),
    }


def liveness_probe(port: int) -> Document:
    action = {"port": port, "path": "/healthz"}
    return {"httpGet": action, "initialDelaySeconds": 30, "timeoutSeconds": 5, "failureThreshold": 6}

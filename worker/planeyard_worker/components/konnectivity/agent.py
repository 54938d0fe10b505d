"""Konnectivity's half inside the tenant: the agents, and the rights of both ends."""

from planeyard_core.models.base import Document
from planeyard_core.spec import reserved
from planeyard_core.spec.addons import Konnectivity
from planeyard_core.spec.arguments import flag_values
from planeyard_worker.components.component import Component
from planeyard_worker.components.konnectivity.server import (
    AGENT,
    KEEPALIVE,
    knows_leases,
    konnectivity_tag,
    liveness_probe,
)
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import KONNECTIVITY_USER
from planeyard_worker.render.flags import join_flags
from planeyard_worker.render.tenant_objects import parts

_TOKEN, _TOKEN_FOLDER = "konnectivity-agent-token", "/var/run/secrets/tokens"


class KonnectivityAgent(Component):
    addon = "konnectivity"

    def tenant_objects(self, blueprint: Blueprint, addresses: Addresses, ca_bundle: str) -> list[Document]:
        addon = blueprint.addons.konnectivity
        assert addon
        server, agent = parts.user(KONNECTIVITY_USER), addon.agent
        reading = ["get", "list", "watch"]
        more: Document = {"replicas": agent.replicas} if agent.replicas else {}
        more["strategy" if agent.mode == "Deployment" else "updateStrategy"] = _strategy(addon)
        return [
            parts.service_account(AGENT),
            parts.binding(KONNECTIVITY_USER, "system:auth-delegator", [server]),
            *parts.grant(KONNECTIVITY_USER, _leases([*reading, "create", "update", "delete"]), [server], parts.SYSTEM),
            *parts.grant(AGENT, _leases(reading), [parts.account(AGENT)], parts.SYSTEM),
            parts.workload(agent.mode, AGENT, AGENT, _pod(blueprint, addresses, addon), **more),
        ]


def _strategy(addon: Konnectivity) -> Document:
    """A new agent starts beside the old one, which may be the tenant's only tunnel.

    On a node's own network only one agent can bind the ports, so there the old one has to go first.
    """
    surge = 0 if addon.agent.host_network else 1
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1 - surge}}


def _leases(verbs: list[str]) -> list[Document]:
    return [parts.rule("coordination.k8s.io", ["leases"], verbs)]


def _arguments(addresses: Addresses, addon: Konnectivity) -> list[str]:
    assert addresses.tunnel
    flags = {
        "proxy-server-host": addresses.tunnel[0],
        "proxy-server-port": str(addresses.tunnel[1]),
        "ca-cert": "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
        "service-account-token-path": f"{_TOKEN_FOLDER}/{_TOKEN}",
        "admin-server-port": str(reserved.KONNECTIVITY_ADMIN_PORT),
        "health-server-port": str(reserved.KONNECTIVITY_HEALTH_PORT),
        "keepalive-time": KEEPALIVE,
    }
    if knows_leases(addon.server.version) and knows_leases(addon.agent.version):
        flags["count-server-leases"] = "true"
    else:
        flags |= {"sync-forever": "true", "sync-interval": "5s"}
    return join_flags(flags, addon.agent.extra_args)


def _pod(blueprint: Blueprint, addresses: Addresses, addon: Konnectivity) -> Document:
    agent, arguments = addon.agent, _arguments(addresses, addon)
    admin, health = (int(flag_values(arguments)[name]) for name in reserved.AGENT_PORT_FLAGS)
    container = {
        "name": AGENT,
        "image": f"{agent.image}:{konnectivity_tag(blueprint, agent.version)}",
        "command": ["/proxy-agent"],
        "args": arguments,
        "ports": [{"containerPort": port, "protocol": "TCP"} for port in (admin, health)],
        # With these and the node's resolver, the tunnel is there to debug a broken kube-proxy or CoreDNS.
        "env": [
            {"name": "KUBERNETES_SERVICE_HOST", "value": addresses.public_host},
            {"name": "KUBERNETES_SERVICE_PORT", "value": str(addresses.public_port)},
        ],
        "livenessProbe": liveness_probe(health),
        "securityContext": parts.confined(),
        "volumeMounts": [{"name": _TOKEN, "mountPath": _TOKEN_FOLDER, "readOnly": True}],
        **({"resources": agent.resources} if agent.resources else {}),
    }
    token = {"audience": KONNECTIVITY_USER, "expirationSeconds": 3600, "path": _TOKEN}
    return {
        "serviceAccountName": AGENT,
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "nodeSelector": parts.LINUX,
        "tolerations": agent.tolerations,
        "containers": [container],
        "volumes": [{"name": _TOKEN, "projected": {"sources": [{"serviceAccountToken": token}]}}],
        **({"hostNetwork": True} if agent.host_network else {}),
        **({"affinity": parts.spread_over_nodes(AGENT)} if agent.mode == "Deployment" else {}),
    }

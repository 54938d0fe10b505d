"""Renders CoreDNS, which runs inside the tenant."""

from planeyard_core.models.base import Document
from planeyard_core.network import family_of
from planeyard_core.spec.addons import CoreDns
from planeyard_core.spec.images import CORE_DNS, tag_for
from planeyard_core.spec.network import NetworkProfile
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.tenant_objects import parts

_NAME, _APP = "coredns", "kube-dns"
# The tenant's owner makes this ConfigMap, if there is to be one. We never touch it.
_CUSTOM, _CUSTOM_FOLDER = "coredns-custom", "/etc/coredns-custom"
_PORTS = (("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP"))


class CoreDnsAddon(Component):
    addon = "coreDNS"

    def tenant_objects(self, blueprint: Blueprint, addresses: Addresses, ca_bundle: str) -> list[Document]:
        addon = blueprint.addons.core_dns
        assert addon
        network = blueprint.spec.network_profile
        config = parts.config_map(_NAME, {"Corefile": addon.corefile or _corefile(network.cluster_domain)})
        rules = [
            parts.rule("", ["endpoints", "namespaces", "pods", "services"], ["list", "watch"]),
            parts.rule("discovery.k8s.io", ["endpointslices"], ["list", "watch"]),
        ]
        strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
        pod = _pod(blueprint, addon)
        return [
            config,
            parts.service_account(_NAME),
            *parts.grant("system:coredns", rules, [parts.account(_NAME)]),
            _service(network),
            parts.workload("Deployment", _NAME, _APP, pod, config, replicas=addon.replicas, strategy=strategy),
        ]


def _corefile(domain: str) -> str:
    return f"""\
.:53 {{
    errors
    health {{
        lameduck 5s
    }}
    ready
    prometheus :9153
    kubernetes {domain} in-addr.arpa ip6.arpa {{
        pods insecure
        ttl 30
        fallthrough in-addr.arpa ip6.arpa
    }}
    import {_CUSTOM_FOLDER}/*.override
    forward . /etc/resolv.conf {{
        max_concurrent 1000
    }}
    cache 30 {{
        disable denial {domain}
    }}
    loadbalance
    loop
    reload
}}
import {_CUSTOM_FOLDER}/*.server
"""


def _service(network: NetworkProfile) -> Document:
    """A Service has one address of each family. Kubelets are given them all."""
    first_of_family = {family_of(address): address for address in reversed(network.dns_service_ips)}
    families = [f for cidr in network.service_cidrs if (f := family_of(cidr)) in first_of_family]
    addresses = [first_of_family[family] for family in families]
    spec = {
        "type": "ClusterIP",
        "selector": {"k8s-app": _APP},
        "clusterIP": addresses[0],
        "clusterIPs": addresses,
        "ipFamilies": [f"IPv{family}" for family in families],
        "ipFamilyPolicy": "PreferDualStack" if len(addresses) > 1 else "SingleStack",
        "ports": [{"name": name, "port": port, "targetPort": port, "protocol": kind} for name, port, kind in _PORTS],
    }
    labels = {"k8s-app": _APP, "kubernetes.io/name": "CoreDNS", "kubernetes.io/cluster-service": "true"}
    return parts.labelled(parts.manifest("v1", "Service", _APP, spec=spec), labels)


def _pod(blueprint: Blueprint, addon: CoreDns) -> Document:
    tag = addon.image_tag or tag_for(blueprint.images, CORE_DNS, blueprint.spec.kubernetes.minor)
    container = {
        "name": _NAME,
        "image": f"{addon.image_repository or 'registry.k8s.io/coredns'}/coredns:{tag}",
        "args": ["-conf", "/etc/coredns/Corefile"],
        "ports": [{"name": name, "containerPort": port, "protocol": kind} for name, port, kind in _PORTS],
        "resources": {"requests": {"cpu": "100m", "memory": "70Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"port": 8181, "path": "/ready"}, "periodSeconds": 2},
        "livenessProbe": {
            "httpGet": {"port": 8080, "path": "/health"},
            "initialDelaySeconds": 60,
            "timeoutSeconds": 5,
            "failureThreshold": 5,
        },
        "securityContext": parts.confined("NET_BIND_SERVICE"),
        "volumeMounts": [
            {"name": "config-volume", "mountPath": "/etc/coredns", "readOnly": True},
            {"name": "custom", "mountPath": _CUSTOM_FOLDER, "readOnly": True},
        ],
    }
    return {
        "serviceAccountName": _NAME,
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "nodeSelector": parts.LINUX,
        "affinity": parts.spread_over_nodes(_APP),
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
        "containers": [container],
        "volumes": [
            {"name": "config-volume", "configMap": {"name": _NAME}},
            {"name": "custom", "configMap": {"name": _CUSTOM, "optional": True}},
        ],
    }

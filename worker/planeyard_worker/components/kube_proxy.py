"""Renders kube-proxy, which runs inside the tenant."""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.spec.upstream.node_config_types import KUBE_PROXY
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.tenant_objects import parts

_NAME = "kube-proxy"
_FOLDER = "/var/lib/kube-proxy"
_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


class KubeProxyAddon(Component):
    addon = "kubeProxy"

    def tenant_objects(self, blueprint: Blueprint, addresses: Addresses, ca_bundle: str) -> list[Document]:
        addon = blueprint.addons.kube_proxy
        assert addon
        ours = {
            "clusterCIDR": ",".join(blueprint.spec.network_profile.pod_cidrs),
            "clientConnection": {"kubeconfig": f"{_FOLDER}/kubeconfig.conf"},
        }
        head = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": KUBE_PROXY}
        files = {"config.conf": merge(ours, addon.configuration, head), "kubeconfig.conf": _kubeconfig(addresses)}
        config = parts.config_map(_NAME, {name: parts.as_yaml(content) for name, content in files.items()})
        tag = addon.image_tag or blueprint.spec.kubernetes.version
        image = f"{addon.image_repository or 'registry.k8s.io'}/{_NAME}:{tag}"
        return [
            *parts.readable(config, _NAME, [parts.group(parts.BOOTSTRAPPERS)]),
            parts.service_account(_NAME),
            parts.binding("kubeadm:node-proxier", "system:node-proxier", [parts.account(_NAME)]),
            parts.workload("DaemonSet", _NAME, _NAME, _pod(image), config),
        ]


def _kubeconfig(addresses: Addresses) -> Document:
    """Names the public address, since `kubernetes.default` works only once kube-proxy has written its rules."""
    cluster = {"server": f"https://{addresses.public}", "certificate-authority": f"{_ACCOUNT_FOLDER}/ca.crt"}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "default", "cluster": cluster}],
        "users": [{"name": "default", "user": {"tokenFile": f"{_ACCOUNT_FOLDER}/token"}}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
        "current-context": "default",
    }


def _pod(image: str) -> Document:
    container = {
        "name": _NAME,
        "image": image,
        "command": ["/usr/local/bin/kube-proxy", f"--config={_FOLDER}/config.conf", "--hostname-override=$(NODE_NAME)"],
        "env": [{"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        "securityContext": {"privileged": True},
        "volumeMounts": [
            {"name": _NAME, "mountPath": _FOLDER},
            {"name": "xtables-lock", "mountPath": "/run/xtables.lock"},
            {"name": "lib-modules", "mountPath": "/lib/modules", "readOnly": True},
        ],
    }
    return {
        "serviceAccountName": _NAME,
        "priorityClassName": "system-node-critical",
        "hostNetwork": True,
        "nodeSelector": parts.LINUX,
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
        "volumes": [
            {"name": _NAME, "configMap": {"name": _NAME}},
            {"name": "xtables-lock", "hostPath": {"path": "/run/xtables.lock", "type": "FileOrCreate"}},
            {"name": "lib-modules", "hostPath": {"path": "/lib/modules"}},
        ],
    }

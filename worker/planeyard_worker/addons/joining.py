"""What stock `kubeadm join` reads, and the rights that it and the new kubelet need."""

from planeyard_core.models.base import Document
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.spec.upstream.kubelet_config import kubelet_config
from planeyard_worker.addons import parts
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import CLIENTS, LeafName
from planeyard_worker.render.kubeadm import cluster_configuration

CLUSTER_INFO = "cluster-info"

_APPROVAL = "system:certificates.k8s.io:certificatesigningrequests"


def render_joining(blueprint: Blueprint, addresses: Addresses, ca_bundle: str) -> list[Document]:
    joiners, nodes = parts.group(parts.BOOTSTRAPPERS), parts.group("system:nodes")
    cluster = {"ClusterConfiguration": parts.as_yaml(cluster_configuration(blueprint, addresses))}
    kubelet = {"kubelet": parts.as_yaml(kubelet_config(blueprint.spec))}
    kubelet_client = parts.user(CLIENTS[LeafName.KUBELET_CLIENT].common_name)
    return [
        *parts.readable(
            render_cluster_info(addresses, ca_bundle),
            "kubeadm:bootstrap-signer-clusterinfo",
            [parts.user("system:anonymous")],
        ),
        *parts.readable(parts.config_map("kubeadm-config", cluster), "kubeadm:nodes-kubeadm-config", [joiners, nodes]),
        *parts.readable(parts.config_map("kubelet-config", kubelet), "kubeadm:kubelet-config", [joiners, nodes]),
        *parts.grant("kubeadm:get-nodes", [parts.rule("", ["nodes"], ["get"])], [joiners]),
        parts.binding("kubeadm:kubelet-bootstrap", "system:node-bootstrapper", [joiners]),
        parts.binding("kubeadm:node-autoapprove-bootstrap", f"{_APPROVAL}:nodeclient", [joiners]),
        parts.binding("kubeadm:node-autoapprove-certificate-rotation", f"{_APPROVAL}:selfnodeclient", [nodes]),
        parts.binding("kubeadm:apiserver-kubelet-client", "system:kubelet-api-admin", [kubelet_client]),
    ]


def render_cluster_info(addresses: Addresses, ca_bundle: str) -> Document:
    cluster = {"server": f"https://{addresses.public}", "certificate-authority-data": encode(ca_bundle)}
    config = {"apiVersion": "v1", "kind": "Config", "clusters": [{"name": "", "cluster": cluster}]}
    return parts.config_map(CLUSTER_INFO, {"kubeconfig": parts.as_yaml(config)}, parts.PUBLIC)

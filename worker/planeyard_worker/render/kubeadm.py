"""The tenant as kubeadm would describe it. It says nothing of the datastore."""

import json

from planeyard_core.models.base import Document
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import checksum_annotation


def render_kubeadm_config(blueprint: Blueprint, addresses: Addresses) -> Document:
    local = {"localAPIEndpoint": {"advertiseAddress": addresses.advertised, "bindPort": blueprint.port}}
    parts = (_head(blueprint, "InitConfiguration") | local, cluster_configuration(blueprint, addresses))
    data = {str(part["kind"]): json.dumps(part) for part in parts}
    metadata = blueprint.metadata("kubeadmconfig", blueprint.name_of("kubeadmconfig"))
    metadata["annotations"] = checksum_annotation(data)
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def cluster_configuration(blueprint: Blueprint, addresses: Addresses) -> Document:
    network = blueprint.spec.network_profile
    return _head(blueprint, "ClusterConfiguration") | {
        "clusterName": blueprint.name,
        "kubernetesVersion": blueprint.spec.kubernetes.version,
        "controlPlaneEndpoint": addresses.public,
        "networking": {
            "dnsDomain": network.cluster_domain,
            "serviceSubnet": ",".join(network.service_cidrs),
            "podSubnet": ",".join(network.pod_cidrs),
        },
        "apiServer": {"certSANs": network.cert_sans},
    }


def _head(blueprint: Blueprint, kind: str) -> Document:
    version = "v1beta4" if blueprint.spec.kubernetes.minor >= 31 else "v1beta3"
    return {"apiVersion": f"kubeadm.k8s.io/{version}", "kind": kind}

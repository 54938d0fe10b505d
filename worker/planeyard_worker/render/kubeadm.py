"""The tenant as kubeadm would describe it. It says nothing of the datastore."""

import json

from planeyard_core.models.base import Document
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import checksum_annotation


def render_kubeadm_config(blueprint: Blueprint, addresses: Addresses) -> Document:
    network = blueprint.spec.network_profile
    parts: dict[str, Document] = {
        "InitConfiguration": {
            "localAPIEndpoint": {"advertiseAddress": addresses.advertised, "bindPort": blueprint.port},
        },
        "ClusterConfiguration": {
            "clusterName": blueprint.name,
            "kubernetesVersion": blueprint.spec.kubernetes.version,
            "controlPlaneEndpoint": addresses.public,
            "networking": {
                "dnsDomain": network.cluster_domain,
                "serviceSubnet": ",".join(network.service_cidrs),
                "podSubnet": ",".join(network.pod_cidrs),
            },
            "apiServer": {"certSANs": network.cert_sans},
        },
    }
    data = {
        kind: json.dumps({"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": kind} | part) for kind, part in parts.items()
    }
    metadata = blueprint.metadata("kubeadmconfig", blueprint.name_of("kubeadmconfig"))
    metadata["annotations"] = checksum_annotation(data)
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}

"""Says which fields of a spec can change under running pods."""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge, nested
from planeyard_core.spec import TenantControlPlaneSpec

# Every other field is taken to need new pods, so one that is forgotten here does not go unapplied.
WITHOUT_RESTART = (
    *("writePermissions", "removeFromPlan", "authentication"),
    *("kubernetes.kubelet.cgroupfs", "kubernetes.kubelet.configurationJSONPatches"),
    *(f"controlPlane.deployment.{name}" for name in ("replicas", "strategy", "additionalMetadata")),
    *(f"networkProfile.{name}" for name in ("dnsServiceIPs", "loadBalancerSourceRanges")),
    *("addons.coreDNS", "addons.kubeProxy", "addons.konnectivity.agent"),
)


# The routes and the Service reach the pods only through the certificates and the advertised address, and the datastore
# through its settings. Those are inputs of their own.
NOT_INPUTS = (
    *WITHOUT_RESTART,
    *("dataStore", "dataStoreOverrides"),
    *(f"controlPlane.{name}" for name in ("service", "ingress", "gateway")),
    *(f"networkProfile.{name}" for name in ("allowAddressAsExternalIP", "loadBalancerClass")),
)


def pod_inputs(spec: TenantControlPlaneSpec) -> Document:
    return merge(spec.document(), *(nested(path, None) for path in NOT_INPUTS))


def replaces_pods(old: TenantControlPlaneSpec, new: TenantControlPlaneSpec) -> bool:
    """Says whether the change gives the pods other inputs, the names in their certificates included."""

    def inputs(spec: TenantControlPlaneSpec) -> object:
        plane = spec.control_plane
        has_balancer = plane.service.service_type == "LoadBalancer"
        return (
            pod_inputs(spec),
            has_balancer,
            plane.route and plane.route.host,
            spec.tunnel_hostname,
            spec.proxy_hostname,
        )

    return inputs(old) != inputs(new)


def needs_restart(old: TenantControlPlaneSpec, new: TenantControlPlaneSpec) -> bool:
    return _for_pods(old) != _for_pods(new)


def _for_pods(spec: TenantControlPlaneSpec) -> Document:
    return merge(spec.document(), *(nested(path, None) for path in WITHOUT_RESTART))

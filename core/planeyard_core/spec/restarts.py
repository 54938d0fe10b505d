"""Says which fields of a spec can change under running pods."""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge, nested
from planeyard_core.spec import TenantControlPlaneSpec

# Every other field is taken to need new pods, so one that is forgotten here does not go unapplied.
WITHOUT_RESTART = (
    *("writePermissions", "removeFromPlan"),
    *("kubernetes.kubelet.cgroupfs", "kubernetes.kubelet.configurationJSONPatches"),
    *(f"controlPlane.deployment.{name}" for name in ("replicas", "strategy", "additionalMetadata")),
    *(f"networkProfile.{name}" for name in ("dnsServiceIPs", "loadBalancerSourceRanges")),
    *("addons.coreDNS", "addons.kubeProxy", "addons.konnectivity.agent"),
)


def needs_restart(old: TenantControlPlaneSpec, new: TenantControlPlaneSpec) -> bool:
    return _for_pods(old) != _for_pods(new)


def _for_pods(spec: TenantControlPlaneSpec) -> Document:
    return merge(spec.document(), *(nested(path, None) for path in WITHOUT_RESTART))

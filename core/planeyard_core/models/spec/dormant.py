"""Fields that are checked and stored, but that nothing acts on. A tenant that sets one is told so."""

from planeyard_core.models.merge import at_path
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_core.models.spec.layers import default_dns_addresses

_PATHS = (
    "addons.coreDNS",
    "addons.kubeProxy",
    "addons.konnectivity",
    "kubernetes.kubelet.cgroupfs",
    "kubernetes.kubelet.configurationJSONPatches",
    "writePermissions",
)


def dormant_fields(spec: TenantControlPlaneSpec) -> list[str]:
    document, network = spec.document(), spec.network_profile
    paths = [path for path in _PATHS if at_path(document, path) is not None]
    if network.dns_service_ips != default_dns_addresses(network.service_cidrs):
        paths.append("networkProfile.dnsServiceIPs")
    return [f"spec.{path}" for path in paths]

"""Works out what a clone inherits from the tenant that was backed up, and which of that it may not change."""

from collections.abc import Iterator

from planeyard_core.backups.schemas import Original
from planeyard_core.errors import FieldError
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.plans.member_fields import Allowance
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.spec.rules.changes import change_faults
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.tenants.schemas import TenantCreate

# A clone does not inherit these, since only one tenant can have each value.
_NOT_INHERITED = (
    *("dataStore", "dataStoreSchema", "dataStoreUsername", "controlPlane.ingress", "controlPlane.gateway"),
    # Annotations claim a load balancer's address or a DNS name.
    "controlPlane.service.additionalMetadata.annotations",
    *(f"networkProfile.{name}" for name in ("address", "advertiseAddress", "allowAddressAsExternalIP", "certSANs")),
)
_NODE_PORTS = ("networkProfile.port", "addons.konnectivity.server.port")
# A clone must keep these, since the objects in the backup were made for them.
_INHERITED = ("networkProfile.clusterDomain", "networkProfile.serviceCidrs", "networkProfile.podCidrs")
_SINGULAR = ("networkProfile.serviceCidr", "networkProfile.podCidr")


def over_original(request: TenantCreate, original: Original, version: str, allowance: Allowance | None) -> TenantCreate:
    """Merges the request over the original's settings. A member's clone inherits only what that member could set."""
    if allowance:
        spec = allowance.part_of({"spec": original.spec}).get("spec", {})
        original = original.model_copy(update={"spec": spec, "files": {}, "pod_security": None, "storage_quota": None})
    effective = original.effective_spec
    is_on_node_ports = original.effective.control_plane.service.service_type == "NodePort"
    dropped = (*_NOT_INHERITED, *_SINGULAR, *(_NODE_PORTS if is_on_node_ports else ()))
    spec = merge(
        original.spec,
        *(nested(path, None) for path in dropped if at_path(original.spec, path) is not None),
        *(nested(path, at_path(effective, path)) for path in (*_INHERITED, "networkProfile.dnsServiceIPs")),
        {"kubernetes": {"version": version}},
    )
    given = {name: value for name, value in request.document().items() if value is not None}
    inherited = {"podSecurity": original.pod_security, "storageQuota": original.storage_quota}
    files = request.files.over(Files.parse(original.files)).contents()
    return TenantCreate.parse(inherited | given | {"spec": merge(spec, given.get("spec", {})), "files": files})


def clone_faults(spec: TenantControlPlaneSpec, original: Original, version: str) -> Iterator[FieldError]:
    names = {"dataStoreSchema": spec.data_store_schema, "dataStoreUsername": spec.data_store_username}
    for field in (field for field, name in names.items() if name):
        yield FieldError(f"spec.{field}", "cannot be chosen for a clone, whose storage gets a new name")
    was = original.effective
    for field, message in change_faults(was, spec):
        if not field.endswith((*names, "loadBalancerClass")):
            yield FieldError(field, f"must be as in the backup: {message}")
    if version_numbers(spec.kubernetes.version)[:2] < version_numbers(version)[:2]:
        yield FieldError("spec.kubernetes.version", f"cannot be of an older minor than the backup's, {version}")

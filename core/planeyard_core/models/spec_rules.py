"""How a spec is put together from its layers, and the rules that span several fields or two versions."""

from collections.abc import Collection, Iterator
from ipaddress import IPv4Network
from operator import attrgetter

from planeyard_core.errors import FieldError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.models.spec import CONTROLLER_MANAGER_PORT, SCHEDULER_PORT, TenantControlPlaneSpec

# Raise this when the same spec starts to render other pods, and keep the old rendering for older tenants:
# that is what lets Planeyard be upgraded without restarting anyone.
RENDER_REVISION = 1

_IMMUTABLE = {
    "dataStore": attrgetter("data_store"),
    "networkProfile.clusterDomain": attrgetter("network_profile.cluster_domain"),
    "networkProfile.serviceCidr": attrgetter("network_profile.service_cidr"),
    "networkProfile.podCidr": attrgetter("network_profile.pod_cidr"),
}


def current_defaults() -> Document:
    return TenantControlPlaneSpec().model_dump(mode="json", exclude_none=True)


def effective_spec(defaults: Document, plan: Document, spec: Document) -> TenantControlPlaneSpec:
    return TenantControlPlaneSpec.parse(merge(defaults, plan, spec), "spec")


def spec_faults(spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    network = spec.network_profile
    if network.port in (CONTROLLER_MANAGER_PORT, SCHEDULER_PORT):
        yield FieldError("spec.networkProfile.port", "is used by the controller manager or the scheduler")
    services, pods = IPv4Network(network.service_cidr), IPv4Network(network.pod_cidr)
    if not 12 <= services.prefixlen <= 28:
        yield FieldError("spec.networkProfile.serviceCidr", "must be from /12 to /28")
    if not 8 <= pods.prefixlen <= 24:
        yield FieldError("spec.networkProfile.podCidr", "must be from /8 to /24, since each node gets a /24")
    if services.overlaps(pods):
        yield FieldError("spec.networkProfile.podCidr", f"overlaps the Service range {services}")


def version_faults(version: str, offered: Collection[str], running: str | None = None) -> Iterator[FieldError]:
    """`running` is the version that last served, so that one which never started can be taken back."""
    field = "spec.kubernetes.version"
    if version == running:
        return
    if version not in offered:
        choices = ", ".join(sorted(offered, key=_numbers)) or "none"
        yield FieldError(field, f"{version} is not on offer; on offer: {choices}")
    elif running is not None:
        major, minor, _ = _numbers(running)
        if _numbers(version)[:2] not in ((major, minor), (major, minor + 1)):
            yield FieldError(field, f"the tenant runs {running}; it can take another patch or the next minor")


def change_faults(old: TenantControlPlaneSpec, new: TenantControlPlaneSpec) -> Iterator[FieldError]:
    for path, read in _IMMUTABLE.items():
        if read(old) != read(new):
            yield FieldError(f"spec.{path}", f"cannot be changed; it is '{read(old)}'")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.removeprefix("v").split("."))

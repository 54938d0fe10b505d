"""Checks a spec against the one before it."""

from collections.abc import Collection, Iterator

from planeyard_core.errors import FieldError
from planeyard_core.models.merge import at_path
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.arguments import flag_values
from planeyard_core.spec.rules.common import DEPLOYMENT, version_numbers

IMMUTABLE = (
    "dataStoreSchema",
    "dataStoreUsername",
    "networkProfile.clusterDomain",
    "networkProfile.serviceCidrs",
    "networkProfile.podCidrs",
)


def version_faults(version: str, available: Collection[str], running: str | None = None) -> Iterator[FieldError]:
    """Checks the version.

    It is compared with `running`, the one that last served, so a failed upgrade can be undone.
    """
    field = "spec.kubernetes.version"
    if version == running:
        return
    if version not in available:
        choices = ", ".join(sorted(available, key=version_numbers)) or "none"
        yield FieldError(field, f"{version} is not on offer; on offer: {choices}")
    elif running is not None:
        major, minor, _ = version_numbers(running)
        if version_numbers(version)[:2] not in ((major, minor), (major, minor + 1)):
            yield FieldError(field, f"the tenant runs {running}; it can take another patch or the next minor")


def change_faults(old: TenantControlPlaneSpec, new: TenantControlPlaneSpec) -> Iterator[FieldError]:
    before, after = old.document(), new.document()
    paths = list(IMMUTABLE)
    if old.control_plane.service.service_type == new.control_plane.service.service_type == "LoadBalancer":
        paths.append("networkProfile.loadBalancerClass")
    for path in paths:
        if (was := at_path(before, path)) != at_path(after, path):
            shown = ", ".join(was) if isinstance(was, list) else was
            field = path.removesuffix("s") if isinstance(was, list) and len(was + at_path(after, path)) == 2 else path
            yield FieldError(f"spec.{field}", "cannot be changed; it is " + (f"'{shown}'" if was else "not set"))
    if has_own_encryption(old) != has_own_encryption(new):
        cause = "--encryption-provider-config can be neither added nor removed: stored Secrets would be unreadable"
        yield FieldError(f"{DEPLOYMENT}.extraArgs.apiServer", cause)


def has_own_encryption(spec: TenantControlPlaneSpec) -> bool:
    return "encryption-provider-config" in flag_values(spec.control_plane.deployment.extra_args.api_server)

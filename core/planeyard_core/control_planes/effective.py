"""Works out the settings in force: the tenant's own, if there is a tenant, over the plan's and the defaults."""

from planeyard_core.control_planes.quota import QuotaLevel, quota_level
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.plans.tables import PLAN_FILES
from planeyard_core.platform.vault import Vault
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import FILES, TenantRow


def own_spec(plane: ControlPlaneRow) -> Document:
    return plane.tenant.spec if plane.tenant else {}


def spec_of(plane: ControlPlaneRow) -> TenantControlPlaneSpec:
    return effective_spec(plane.defaults, plane.plan_spec, own_spec(plane), plane.id)


def version_left_running(plane: ControlPlaneRow) -> str | None:
    """Returns the version that its pods still run, if an upgrade has not taken them to the wanted one."""
    is_behind = plane.replicas and plane.running_version != spec_of(plane).kubernetes.version
    return plane.running_version if is_behind else None


def pod_security_of(plane: ControlPlaneRow) -> PodSecurity:
    return (plane.tenant.pod_security if plane.tenant else None) or plane.plan_pod_security


def quota_of(plane: ControlPlaneRow) -> str | None:
    return (plane.tenant.storage_quota if plane.tenant else None) or plane.plan_storage_quota


def quota_level_of(plane: ControlPlaneRow) -> QuotaLevel:
    return quota_level(plane.storage_bytes, quota_of(plane))


def is_applied_with_kubectl(plane: ControlPlaneRow) -> bool:
    return plane.tenant is not None and plane.tenant.managed_by == ManagedBy.KUBERNETES


def is_asleep(plane: ControlPlaneRow) -> bool:
    return plane.tenant is not None and plane.tenant.asleep


def suspension_of(plane: ControlPlaneRow) -> str | None:
    return plane.tenant.suspension if plane.tenant else None


def is_stopped_by_provider(plane: ControlPlaneRow) -> bool:
    return suspension_of(plane) is not None or quota_level_of(plane) == QuotaLevel.STOPPED


def wants_pods(plane: ControlPlaneRow) -> bool:
    return spec_of(plane).control_plane.deployment.replicas > 0 and not (
        is_asleep(plane) or is_stopped_by_provider(plane)
    )


def own_files(tenant: TenantRow, vault: Vault) -> Files:
    return vault.open(FILES, tenant.id, tenant.sealed_files) if tenant.sealed_files else Files()


def planned_files(plane: ControlPlaneRow, vault: Vault) -> Files:
    return vault.open(PLAN_FILES, plane.id, plane.sealed_plan_files) if plane.sealed_plan_files else Files()


def files_of(plane: ControlPlaneRow, vault: Vault) -> Files:
    planned = planned_files(plane, vault)
    return own_files(plane.tenant, vault).over(planned) if plane.tenant else planned

"""Fields that are checked and stored, but that nothing acts on. A tenant that sets one is told so."""

from planeyard_core.models.spec import TenantControlPlaneSpec


def dormant_fields(spec: TenantControlPlaneSpec) -> list[str]:
    return [] if spec.write_permissions is None else ["spec.writePermissions"]

"""Says what a tenant's phase would leave the reader to guess."""

from planeyard_cli.client.rest import Json
from planeyard_core.models.merge import at_path
from planeyard_core.models.serving import STILL_SERVES


def full_name(tenant: Json) -> str:
    return f"{tenant['project']}/{tenant['name']}"


def note_on(tenant: Json) -> str | None:
    for one in tenant["status"]["conditions"]:
        if one["type"] == "Ready" and one["reason"] == "Suspended":
            return str(one["message"])
        if one["type"] == "Ready" and one["message"].startswith(STILL_SERVES):
            return STILL_SERVES.strip()
    return None


def same_version_note(tenant: Json, version: str) -> str | None:
    if at_path(tenant, "effectiveSpec.kubernetes.version") != version:
        return None
    has = "already runs" if tenant["status"]["version"] == version else "is already set to, but does not yet run,"
    return f"{full_name(tenant)} {has} {version}, so there is no upgrade to start."

"""Says what a tenant's phase or an operation's state would leave the reader to guess."""

from contextlib import suppress

from planeyard_cli.client.errors import CommandError
from planeyard_cli.client.rest import Json, call, path_to
from planeyard_core.models.merge import at_path

# These hold up new pods, and say nothing against those that are ready.
_ABOUT_NEW_PODS = (
    "PodsStarting",
    "ImagePullFailed",
    "ContainerFailing",
    "Unschedulable",
    "PodsRejected",
    "FileMissing",
)
# Passes go on with these after their deadline. A workflow that has failed, such as a move, is over.
_GOING_ON = ("create", "update", "scale", "upgrade", "refresh", "wake", "resume")


def full_name(tenant: Json) -> str:
    return f"{tenant['project']}/{tenant['name']}"


def note_on(tenant: Json) -> str | None:
    ready = _ready_condition(tenant)
    return str(ready["message"]) if ready.get("reason") == "Suspended" else old_pods_note(tenant)


def old_pods_note(tenant: Json) -> str | None:
    status = tenant["status"]
    is_held_up = (
        status["phase"] in ("Updating", "NotReady") and _ready_condition(tenant).get("reason") in _ABOUT_NEW_PODS
    )
    return (
        f"Its old pods still serve: {status['readyReplicas']} ready."
        if is_held_up and status["readyReplicas"]
        else None
    )


def same_version_note(tenant: Json, version: str) -> str | None:
    """An upgrade to the version that a tenant has starts nothing, but it does write that into the tenant's own spec."""
    if at_path(tenant, "effectiveSpec.kubernetes.version") != version:
        return None
    has = "already runs" if tenant["status"]["version"] == version else "is already set to, but does not yet run,"
    note = f"{full_name(tenant)} {has} {version}, so there is no upgrade to start."
    is_own = at_path(tenant, "spec.kubernetes.version")
    return note if is_own else f"{note} This only pins that version, so that a refresh no longer brings its plan's."


def tenant_of(operation: Json) -> Json | None:
    """Returns None if it cannot be read, as after it has been erased, since a note is not worth a failure."""
    with suppress(CommandError):
        return call("GET", path_to("tenants", operation["tenantId"]))
    return None


def can_recover(operation: Json) -> bool:
    return operation["state"] == "failed" and operation["kind"] in _GOING_ON


def has_recovered(operation: Json, tenant: Json) -> bool:
    """Returns whether a failed change has taken effect after all. A later one may have undone any but a creation."""
    if not (can_recover(operation) and tenant["status"]["phase"] == "Ready"):
        return False
    # A tenant is Ready even while its sign-on or its manifests have the fault that has failed the operation.
    faults = {one["reason"] for one in tenant["status"]["conditions"] if one["status"] == "False"}
    is_in_force = operation["kind"] == "create" or tenant["operation"]["id"] == operation["id"]
    return is_in_force and operation["error"]["reason"] not in faults


def _ready_condition(tenant: Json) -> Json:
    return next((one for one in tenant["status"]["conditions"] if one["type"] == "Ready"), {})

"""This page shows one tenant, with the actions that the user may take on it."""

from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.backups.schemas import BackupQuery
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import NotFoundError, WrongStateError
from planeyard_core.events.schemas import EventHistoryQuery
from planeyard_core.models.requests import Role
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.tenants.schemas import ManagedBy, Tenant
from planeyard_core.versions.lifetime import end_of_life

router = PageRouter("/tenants/{tenant_id:uuid}")


class Action(NamedTuple):
    path: str
    label: str


@router.page("", Role.VIEWER)
def show(ctx: PageContext, tenant_id: UUID) -> Response:
    services, caller, of_tenant = ctx.services, ctx.caller, {"tenantId": tenant_id}
    events = services.events.history(caller, EventHistoryQuery.parse(of_tenant | {"pageSize": 12})).items
    backups = services.backups.list(caller, BackupQuery.parse(of_tenant | {"pageSize": 5}), newest_first=True)
    shared = {"tenant_id": tenant_id, "events": events, "backups": backups}
    try:
        tenant = ctx.tenant(tenant_id)
    except NotFoundError:
        names = [event.data["tenantName"] for event in events] + [backup.tenant_name for backup in backups.items]
        if not names:
            raise
        return ctx.render("tenants/deleted_detail", title=names[0], retained=_retained(ctx, tenant_id), **shared)
    if tenant.deleted_at:
        return ctx.render("tenants/deleted_detail", title=tenant.name, retained=tenant, **shared)
    version = tenant.status.version or tenant.effective_spec.kubernetes.version
    chosen = {one.name: one.end_of_life for one in services.versions.list(caller, LARGEST_PAGE).items}
    shared["end_of_life"] = end_of_life(version, chosen.get(version))
    return ctx.render("tenants/detail", title=tenant.name, tenant=tenant, actions=_actions(ctx, tenant), **shared)


def _retained(ctx: PageContext, tenant_id: UUID) -> Tenant | None:
    with suppress(NotFoundError, WrongStateError):
        return ctx.services.deletions.get(ctx.caller, tenant_id)
    return None


def _actions(ctx: PageContext, tenant: Tenant) -> list[Action]:
    caller, is_api_managed = ctx.caller, tenant.managed_by == ManagedBy.API
    if not caller.has(Role.MEMBER):
        return []
    if tenant.status.phase == Phase.DELETING:
        return [Action("delete", "Finish deleting")] if caller.is_admin else []
    settable = list(MemberField) if caller.is_admin else ctx.services.plans.get(caller, tenant.plan).member_fields
    is_stopped = tenant.asleep or not tenant.effective_spec.control_plane.deployment.replicas
    availability = {
        Action("scale", "Scale"): is_api_managed and MemberField.REPLICAS in settable,
        Action("upgrade", "Upgrade"): is_api_managed and MemberField.VERSION in settable,
        Action("wake", "Wake") if is_stopped else Action("sleep", "Sleep"): is_api_managed and not tenant.suspended,
        Action("back-up", "Back up"): True,
        Action("move", "Move"): is_api_managed and caller.is_admin,
        Action("relocate", "Relocate"): is_api_managed and caller.is_admin,
        Action("transfer", "Transfer"): caller.is_admin,
        Action("spec", "Edit the spec"): is_api_managed and any(field.startswith("spec.") for field in settable),
        Action("sign-on", "Sign-on"): is_api_managed and MemberField.OIDC in settable,
        Action("auditing", "Auditing"): is_api_managed and MemberField.AUDIT in settable,
        Action("settings", "Settings"): is_api_managed,
        Action("maintenance", "Maintenance"): is_api_managed
        and (MemberField.MAINTENANCE_WINDOW in settable or MemberField.AUTO_UPGRADE in settable),
        Action("refresh", "Refresh"): is_api_managed,
        Action("rotate", "Rotate"): True,
        Action("resume", "Resume") if tenant.suspended else Action("suspend", "Suspend"): caller.is_admin,
        Action("delete", "Delete"): is_api_managed,
    }
    return [action for action, is_available in availability.items() if is_available]

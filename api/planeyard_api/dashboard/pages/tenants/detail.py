"""One tenant, and what its visitor may do with it."""

from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import Visit
from planeyard_core.backups.schemas import BackupQuery
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import NotFoundError, WrongStateError
from planeyard_core.events.schemas import EventHistoryQuery
from planeyard_core.models.requests import Role
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.tenants.schemas import ManagedBy, Tenant

router = PageRouter("/tenants/{tenant_id:uuid}")


class Action(NamedTuple):
    path: str
    label: str


@router.page("", Role.VIEWER)
def show(visit: Visit, tenant_id: UUID) -> Response:
    services, caller, its = visit.services, visit.caller, {"tenantId": tenant_id}
    events = services.events.history(caller, EventHistoryQuery.parse(its | {"pageSize": 12})).items
    backups = services.backups.list(caller, BackupQuery.parse(its | {"pageSize": 5}), newest_first=True)
    shared = {"tenant_id": tenant_id, "events": events, "backups": backups}
    try:
        tenant = visit.tenant(tenant_id)
    except NotFoundError:
        names = [event.data["tenantName"] for event in events] + [backup.tenant_name for backup in backups.items]
        if not names:
            raise
        return visit.render("tenants/deleted_detail", title=names[0], kept=_kept(visit, tenant_id), **shared)
    if tenant.deleted_at:
        return visit.render("tenants/deleted_detail", title=tenant.name, kept=tenant, **shared)
    return visit.render("tenants/detail", title=tenant.name, tenant=tenant, actions=_actions(visit, tenant), **shared)


def _kept(visit: Visit, tenant_id: UUID) -> Tenant | None:
    with suppress(NotFoundError, WrongStateError):
        return visit.services.deletions.get(visit.caller, tenant_id)
    return None


def _actions(visit: Visit, tenant: Tenant) -> list[Action]:
    caller, is_ours = visit.caller, tenant.managed_by == ManagedBy.API
    if not caller.has(Role.MEMBER):
        return []
    if tenant.status.phase == Phase.DELETING:
        return [Action("delete", "Finish deleting")] if caller.is_admin else []
    settable = list(MemberField) if caller.is_admin else visit.services.plans.get(caller, tenant.plan).member_fields
    is_resting = tenant.asleep or not tenant.effective_spec.control_plane.deployment.replicas
    offered = {
        Action("scale", "Scale"): is_ours and MemberField.REPLICAS in settable,
        Action("upgrade", "Upgrade"): is_ours and MemberField.VERSION in settable,
        Action("wake", "Wake") if is_resting else Action("sleep", "Sleep"): is_ours and not tenant.suspended,
        Action("back-up", "Back up"): True,
        Action("move", "Move"): is_ours and caller.is_admin,
        Action("spec", "Edit the spec"): is_ours and bool(settable),
        Action("settings", "Settings"): is_ours,
        Action("refresh", "Refresh"): is_ours,
        Action("rotate", "Rotate"): True,
        Action("resume", "Resume") if tenant.suspended else Action("suspend", "Suspend"): caller.is_admin,
        Action("delete", "Delete"): is_ours,
    }
    return [action for action, is_available in offered.items() if is_available]

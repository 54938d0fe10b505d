"""This page shows one tenant, with the actions that the user may take on it."""

from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target
from planeyard_core.backups.schemas import BackupQuery
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import NotFoundError, WrongStateError
from planeyard_core.events.schemas import EventHistoryQuery
from planeyard_core.models.requests import Role
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.tenants.schemas import Action, Tenant
from planeyard_core.versions.lifetime import end_of_life

router = PageRouter("/tenants/{tenant_id:uuid}")


class Offer(NamedTuple):
    path: str
    label: str
    action: Action
    member_fields: tuple[str, ...] | None = None
    """A member needs one of these from its plan. With none listed, it is only for admins."""


_OFFERS = (
    Offer("scale", "Scale", Action.SCALE, (MemberField.REPLICAS,)),
    Offer("upgrade", "Upgrade", Action.UPGRADE, (MemberField.VERSION,)),
    Offer("sleep", "Sleep", Action.SLEEP),
    Offer("wake", "Wake", Action.WAKE),
    Offer("back-up", "Back up", Action.BACK_UP),
    Offer("backup-schedule", "Backup schedule", Action.SCHEDULE_BACKUPS, (MemberField.BACKUP_SCHEDULE,)),
    Offer("move", "Move", Action.MOVE, ()),
    Offer("relocate", "Relocate", Action.RELOCATE, ()),
    Offer("transfer", "Transfer", Action.TRANSFER, ()),
    Offer("spec", "Edit the spec", Action.EDIT_SPEC, tuple(one for one in MemberField if one.startswith("spec."))),
    Offer("sign-on", "Sign-on", Action.EDIT_SPEC, (MemberField.OIDC,)),
    Offer("auditing", "Auditing", Action.EDIT_SPEC, (MemberField.AUDIT,)),
    Offer("settings", "Settings", Action.EDIT_SETTINGS),
    Offer(
        "maintenance", "Maintenance", Action.EDIT_SETTINGS, (MemberField.MAINTENANCE_WINDOW, MemberField.AUTO_UPGRADE)
    ),
    Offer("refresh", "Refresh", Action.REFRESH),
    Offer("rotate", "Rotate", Action.ROTATE),
    Offer("suspend", "Suspend", Action.SUSPEND, ()),
    Offer("resume", "Resume", Action.RESUME, ()),
    Offer("delete", "Delete", Action.DELETE),
)


@router.page("", Role.VIEWER)
def show(ctx: PageContext, tenant_id: UUID) -> Response:
    services, caller, of_tenant = ctx.services, ctx.caller, {"tenantId": tenant_id}
    events = services.events.history(caller, EventHistoryQuery.parse(of_tenant | {"pageSize": 12})).items
    backups = services.backups.list(caller, BackupQuery.parse(of_tenant | {"pageSize": 5}), newest_first=True)
    shared = {"tenant_id": tenant_id, "events": events, "backups": backups}
    try:
        target = Target(ctx, tenant_id)
    except NotFoundError:
        retained = _retained(ctx, tenant_id)
        names = [event.data["tenantName"] for event in events] + [backup.tenant_name for backup in backups.items]
        if not (retained or names):
            raise
        title = retained.name if retained else names[0]
        return ctx.render("tenants/deleted_detail", title=title, retained=retained, **shared)
    tenant = target.tenant
    version = tenant.status.version or tenant.effective_spec.kubernetes.version
    chosen = {one.name: one.end_of_life for one in services.versions.list(caller, LARGEST_PAGE).items}
    shared["end_of_life"] = end_of_life(version, chosen.get(version))
    return ctx.render(
        "tenants/detail", title=tenant.name, tenant=tenant, state=target.state, offers=_offers(ctx, target), **shared
    )


def _retained(ctx: PageContext, tenant_id: UUID) -> Tenant | None:
    with suppress(NotFoundError, WrongStateError):
        return ctx.services.deletions.get(ctx.caller, tenant_id)
    return None


def _offers(ctx: PageContext, target: Target) -> list[Offer]:
    if not ctx.caller.has(Role.MEMBER):
        return []
    if target.tenant.status.phase == Phase.DELETING:
        return [Offer("delete", "Finish deleting", Action.DELETE)] if ctx.caller.is_admin else []
    settable = set(target.settable())
    return [
        one
        for one in _OFFERS
        if one.action not in target.state.refusals
        and (ctx.caller.is_admin or one.member_fields is None or settable.intersection(one.member_fields))
    ]

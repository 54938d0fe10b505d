from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.choices import cluster_choices
from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind, choices_of, ttl_field
from planeyard_api.dashboard.forms import Form, deletion_form
from planeyard_api.dashboard.pages.tenants.changes import ACCEPT_RESTART
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.backups.schemas import Backup, BackupCreate, BackupQuery, Recover, Restore
from planeyard_core.errors import NotFoundError
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.tenants.schemas import Tenant

router = PageRouter()


@router.page("/backups", Role.VIEWER, menu="Backups")
def backups(ctx: PageContext) -> Response:
    page = ctx.services.backups.list(ctx.caller, ctx.query(BackupQuery), newest_first=True)
    return ctx.render("tenants/backups", title="Backups", page=page)


@router.form("/tenants/{tenant_id:uuid}/back-up", Role.MEMBER)
def back_up(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.backups.create(ctx.caller, tenant_id, BackupCreate.parse(document), options)

    tenant = ctx.tenant(tenant_id)
    intro = "An encrypted copy of all its objects is made while it serves."
    return Form(f"Back up {tenant.name}", "Back up", f"/tenants/{tenant_id}", run, [ttl_field(None, "Never")], intro)


@router.form("/backups/{backup_id:uuid}/restore", Role.MEMBER)
def restore(ctx: PageContext, backup_id: UUID) -> Form:
    backup = ctx.services.backups.get(ctx.caller, backup_id)
    try:
        ctx.tenant(backup.tenant_id)
    except NotFoundError:
        raise NotFoundError(
            "TenantNotFound", "The backup's tenant has been deleted. Undelete it first, or clone the backup."
        ) from None

    def run(document: Document, options: WriteOptions) -> Tenant:
        request = Restore.parse(document | {"backupId": backup_id})
        return ctx.services.maintenance.restore(ctx.caller, backup.tenant_id, request, options)

    intro = f"Its objects go back to {_taken_at(backup)}, and the present ones are backed up for 7 days."
    form = deletion_form("tenant", backup.tenant_name, f"/tenants/{backup.tenant_id}", intro, run, ACCEPT_RESTART)
    return replace(form, title=f"Restore {backup.tenant_name}", button="Restore", shows_impact=True)


@router.form("/backups/{backup_id:uuid}/recover", Role.ADMIN)
def recover(ctx: PageContext, backup_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.backups.recover(ctx.caller, backup_id, Recover.parse(document), options)

    backup = ctx.services.backups.get(ctx.caller, backup_id)
    clusters = choices_of((), "The one that it was on, or else any of its plan's") | cluster_choices(ctx)
    fields = [
        Field("name", "Name", value=backup.tenant_name, required=True),
        *(
            Field(name, label, hint="Unless given, the one that it had.", folded=True)
            for name, label in (("project", "Project"), ("plan", "Plan"), ("dataStore", "Datastore"))
        ),
        Field("cluster", "Cluster", Kind.CHOICE, choices=clusters, folded=True),
    ]
    intro = f"The tenant comes back with its own id, CA and spec, and its objects from {_taken_at(backup)}."
    return Form(f"Recover {backup.tenant_name}", "Recover", f"/tenants/{backup.tenant_id}", run, fields, intro)


@router.form("/backups/{backup_id:uuid}/delete", Role.MEMBER)
def delete(ctx: PageContext, backup_id: UUID) -> Form:
    backup = ctx.services.backups.get(ctx.caller, backup_id)

    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.backups.delete(ctx.caller, backup_id, options)

    intro = f"The backup of {backup.tenant_name} from {_taken_at(backup)} is erased for good."
    back = f"/backups?tenantId={backup.tenant_id}"
    return Form("Delete the backup", "Delete the backup", back, run, intro=intro, is_dangerous=True)


def _taken_at(backup: Backup) -> str:
    return f"{backup.taken_at or backup.created_at:%Y-%m-%d %H:%M} UTC"

from dataclasses import replace
from functools import partial
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.choices import cluster_choices, datastore_choices
from planeyard_api.dashboard.common_fields import ACCEPT_RESTART, choices_of, ttl_field
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.formatting import moment
from planeyard_api.dashboard.forms import Form, confirmed_by_name
from planeyard_api.dashboard.listing import listing
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target
from planeyard_core.backups.schemas import Backup, BackupCreate, BackupQuery, Recover, Restore
from planeyard_core.errors import NotFoundError
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.tenants.schemas import Action, Tenant

router = PageRouter()


@router.page("/backups", Role.VIEWER, menu="Backups")
def backups(ctx: PageContext) -> Response:
    service = ctx.services.backups
    page = listing(ctx, BackupQuery, partial(service.list, newest_first=True), service.count)
    return ctx.render("tenants/backups", title="Backups", page=page)


@router.form("/tenants/{tenant_id:uuid}/back-up", Role.MEMBER)
def back_up(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.backups.create(ctx.caller, tenant_id, BackupCreate.parse(document), options)

    intro = "An encrypted copy of all its objects is made while it serves."
    form = Target(ctx, tenant_id).form(Action.BACK_UP, "Back up", intro, run, ttl_field(None, "Never"))
    return replace(form, shows_impact=False)


@router.form("/backups/{backup_id:uuid}/restore", Role.MEMBER)
def restore(ctx: PageContext, backup_id: UUID) -> Form:
    backup = ctx.services.backups.get(ctx.caller, backup_id)
    try:
        target = Target(ctx, backup.tenant_id)
    except NotFoundError:
        raise NotFoundError(
            "TenantNotFound", "The backup's tenant has been deleted. Undelete it first, or clone the backup."
        ) from None

    def run(document: Document, options: WriteOptions) -> Tenant:
        request = Restore.parse(document | {"backupId": backup_id})
        return ctx.services.maintenance.restore(ctx.caller, backup.tenant_id, request, options)

    intro = f"Its objects go back to {_taken_at(backup)}, and the present ones are backed up for 7 days."
    run_if_named, confirmation = confirmed_by_name("tenant", backup.tenant_name, run)
    form = target.form(Action.RESTORE, "Restore", intro, run_if_named, confirmation, ACCEPT_RESTART)
    return replace(form, is_dangerous=True)


@router.form("/backups/{backup_id:uuid}/recover", Role.ADMIN)
def recover(ctx: PageContext, backup_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.backups.recover(ctx.caller, backup_id, Recover.parse(document), options)

    backup = ctx.services.backups.get(ctx.caller, backup_id)
    same, plans = "The one that it had", (plan.name for plan in ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items)
    clusters = choices_of((), "The one that it was on, or else any of its plan's") | cluster_choices(ctx)
    fields = [
        Field("name", "Name", value=backup.tenant_name, required=True),
        Field("project", "Project", Kind.PROJECT, hint=f"Unless given, {backup.project}.", folded=True),
        Field("plan", "Plan", Kind.CHOICE, choices=choices_of(plans, same), folded=True),
        Field(
            "dataStore", "Datastore", Kind.CHOICE, choices=choices_of((), same) | datastore_choices(ctx), folded=True
        ),
        Field("cluster", "Cluster", Kind.CHOICE, choices=clusters, folded=True),
    ]
    intro = f"The tenant comes back with its own id, CA and spec, and its objects from {_taken_at(backup)}."
    title, done = f"Recover {backup.tenant_name}", f"Accepted: recover {backup.tenant_name}."
    return Form(title, "Recover", f"/tenants/{backup.tenant_id}", run, fields, intro, done, _about(backup))


@router.form("/backups/{backup_id:uuid}/delete", Role.MEMBER)
def delete(ctx: PageContext, backup_id: UUID) -> Form:
    backup = ctx.services.backups.get(ctx.caller, backup_id)

    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.backups.delete(ctx.caller, backup_id, options)

    return Form(
        f"Delete a backup of {backup.tenant_name}",
        "Delete the backup",
        f"/backups?tenantId={backup.tenant_id}",
        run,
        intro="It is erased for good.",
        done=f"The backup from {_taken_at(backup)} is being deleted.",
        subject=_about(backup),
        is_dangerous=True,
    )


def _about(backup: Backup) -> str:
    return f"The backup from {_taken_at(backup)} of the tenant {backup.tenant_name} of the project {backup.project}."


def _taken_at(backup: Backup) -> str:
    return moment(backup.taken_at or backup.created_at)

"""These pages delete a tenant, and list, undelete and purge the deleted ones."""

from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, Run, confirmed_by_name
from planeyard_api.dashboard.listing import listing
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target, tenant_form
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.tenants.schemas import Action, DeleteOptions, Tenant, TenantQuery, Undelete

router = PageRouter("/tenants")


@router.page("/deleted", Role.VIEWER)
def deleted(ctx: PageContext) -> Response:
    page = listing(ctx, TenantQuery, ctx.services.tenants.list, ctx.services.tenants.count, deleted=True)
    return ctx.render("tenants/deleted", title="Deleted tenants", page=page)


@router.form("/{tenant_id:uuid}/delete", Role.MEMBER)
def delete(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.deletions.delete(ctx.caller, tenant_id, DeleteOptions.parse(document), options)

    intro = "This stops its control plane. Its data is kept for a time, in which it can be undeleted. Its backups stay."
    target = Target(ctx, tenant_id)
    form = _confirmed(ctx, target.tenant, "Delete", intro, run)
    return replace(form, button="Delete the tenant", refusal=target.state.refusals.get(Action.DELETE, ""))


@router.form("/{tenant_id:uuid}/undelete", Role.MEMBER)
def undelete(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.deletions.undelete(ctx.caller, tenant_id, Undelete.parse(document), options)

    tenant = ctx.services.deletions.get(ctx.caller, tenant_id)
    name = Field("name", "Name", value=tenant.name, hint="Choose another if this one has been taken.", required=True)
    return tenant_form(tenant, "Undelete", "It comes back with its objects, its CA and its kubeconfigs.", run, name)


@router.form("/{tenant_id:uuid}/purge", Role.MEMBER)
def purge(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.deletions.purge(ctx.caller, tenant_id, DeleteOptions.parse(document), options)

    intro = "This erases its data and its keys for good. Its backups stay."
    form = _confirmed(ctx, ctx.services.deletions.get(ctx.caller, tenant_id), "Purge", intro, run)
    return replace(form, button="Erase its data")


def _confirmed(ctx: PageContext, tenant: Tenant, verb: str, intro: str, run: Run) -> Form:
    run_if_named, confirmation = confirmed_by_name("tenant", tenant.name, run)
    force = Field("force", "Finish even if its datastore cannot be reached", Kind.CHECK, folded=True)
    form = tenant_form(tenant, verb, intro, run_if_named, confirmation, *([force] if ctx.caller.is_admin else []))
    return replace(form, is_dangerous=True)

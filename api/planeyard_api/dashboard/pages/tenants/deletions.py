"""These pages delete a tenant, and list, undelete and purge the deleted ones."""

from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, deletion_form
from planeyard_api.dashboard.pages.tenants.changes import tenant_form
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.base import Document
from planeyard_core.models.requests import PageQuery, Role, WriteOptions
from planeyard_core.tenants.schemas import DeleteOptions, Tenant, TenantQuery, Undelete

router = PageRouter("/tenants")


@router.page("/deleted", Role.VIEWER)
def deleted(ctx: PageContext) -> Response:
    query = TenantQuery.parse(ctx.query(PageQuery).document() | {"deleted": True})
    return ctx.render("tenants/deleted", title="Deleted tenants", page=ctx.services.tenants.list(ctx.caller, query))


@router.form("/{tenant_id:uuid}/delete", Role.MEMBER)
def delete(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        return ctx.services.deletions.delete(ctx.caller, tenant_id, DeleteOptions.parse(document), options)

    intro = "This stops its control plane. Its data is kept for a time, in which it can be undeleted. Its backups stay."
    form = deletion_form("tenant", ctx.tenant(tenant_id).name, f"/tenants/{tenant_id}", intro, run, *_force(ctx))
    return replace(form, shows_impact=True)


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

    name, intro = (
        ctx.services.deletions.get(ctx.caller, tenant_id).name,
        "This erases its data and its keys for good.",
    )
    form = deletion_form("tenant", name, f"/tenants/{tenant_id}", f"{intro} Its backups stay.", run, *_force(ctx))
    return replace(form, title=f"Purge {name}", button="Erase its data", shows_impact=True)


def _force(ctx: PageContext) -> list[Field]:
    force = Field("force", "Finish even if its datastore cannot be reached", Kind.CHECK, folded=True)
    return [force] if ctx.caller.is_admin else []

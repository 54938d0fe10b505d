"""These pages issue, list and revoke a tenant's kubeconfigs and join tokens."""

from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, download
from planeyard_api.dashboard.fields import Field, Kind, ttl_field
from planeyard_api.dashboard.forms import Form, secret_page
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.credentials.schemas import CredentialCreate, JoinTokenCreate
from planeyard_core.models.base import Document
from planeyard_core.models.requests import PageQuery, Role, WriteOptions

router = PageRouter("/tenants/{tenant_id:uuid}")

_DAY = 24 * 3600
_HOLDER = Field("name", "Holder", hint="Who or what it is for, such as an email address.")


@router.page("/kubeconfigs", Role.VIEWER)
def credentials(ctx: PageContext, tenant_id: UUID) -> Response:
    page = ctx.services.credentials.list(ctx.caller, tenant_id, ctx.query(PageQuery), newest_first=True)
    return ctx.render(
        "tenants/grants",
        title="Kubeconfigs",
        tenant=ctx.tenant(tenant_id),
        page=page,
        noun="kubeconfig",
    )


@router.page("/join-tokens", Role.VIEWER)
def join_tokens(ctx: PageContext, tenant_id: UUID) -> Response:
    page = ctx.services.join_tokens.list(ctx.caller, tenant_id, ctx.query(PageQuery), newest_first=True)
    return ctx.render(
        "tenants/grants",
        title="Join tokens",
        tenant=ctx.tenant(tenant_id),
        page=page,
        noun="join token",
    )


@router.form("/kubeconfigs/new", Role.MEMBER)
def new_credential(ctx: PageContext, tenant_id: UUID) -> Form:
    name = ctx.tenant(tenant_id).name

    def run(document: Document, options: WriteOptions) -> Response:
        # A download leaves the form open, so a second click must issue a new kubeconfig and not replay the first.
        request, options = CredentialCreate.parse(document), replace(options, idempotency_key=None)
        issued = ctx.run_async(ctx.services.credentials.create(ctx.caller, tenant_id, request, options))
        return download(issued.kubeconfig, f"{name}.kubeconfig", "application/yaml")

    roles = {
        "admin": "admin: everything",
        "viewer": "viewer: reads all but Secrets",
        "monitoring": "monitoring: reads only metrics",
    }
    fields = [_HOLDER, Field("role", "Role", Kind.CHOICE, choices=roles), ttl_field(_DAY)]
    intro = "Each kubeconfig has a certificate of its own, and can be revoked alone."
    return Form(f"A kubeconfig for {name}", "Download", f"/tenants/{tenant_id}/kubeconfigs", run, fields, intro)


@router.form("/join-tokens/new", Role.MEMBER)
def new_join_token(ctx: PageContext, tenant_id: UUID) -> Form:
    title = f"Join a node to {ctx.tenant(tenant_id).name}"

    def run(document: Document, options: WriteOptions) -> Response:
        request = JoinTokenCreate.parse(document)
        issued = ctx.run_async(ctx.services.join_tokens.create(ctx.caller, tenant_id, request, options))
        note = f"Run this as root on a machine that has kubeadm. It works until {issued.expires_at:%Y-%m-%d %H:%M} UTC."
        return secret_page(ctx, title, issued.command, note, f"/tenants/{tenant_id}")

    return Form(title, "Show the command", f"/tenants/{tenant_id}/join-tokens", run, [_HOLDER, ttl_field(_DAY)])


@router.form("/kubeconfigs/{grant_id:uuid}/revoke", Role.MEMBER)
def revoke_credential(ctx: PageContext, tenant_id: UUID, grant_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.run_async(ctx.services.credentials.revoke(ctx.caller, tenant_id, grant_id, options))

    intro = "It stops working within seconds. Whatever was made with it, such as a service account, stays."
    back = f"/tenants/{tenant_id}/kubeconfigs"
    return Form("Revoke the kubeconfig", "Revoke", back, run, intro=intro, is_dangerous=True)


@router.form("/join-tokens/{grant_id:uuid}/revoke", Role.MEMBER)
def revoke_join_token(ctx: PageContext, tenant_id: UUID, grant_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.run_async(ctx.services.join_tokens.revoke(ctx.caller, tenant_id, grant_id, options))

    intro = "No more nodes can join with it. Those that have joined stay."
    back = f"/tenants/{tenant_id}/join-tokens"
    return Form("Revoke the join token", "Revoke", back, run, intro=intro, is_dangerous=True)

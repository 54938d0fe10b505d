"""These pages issue, list and revoke a tenant's kubeconfigs and join tokens."""

from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.common_fields import DAY, ttl_field
from planeyard_api.dashboard.context import PageContext, download
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.formatting import moment
from planeyard_api.dashboard.forms import Form, secret_page
from planeyard_api.dashboard.listing import Listing, listing
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target, about
from planeyard_core.credentials.schemas import CredentialCreate, Grant, JoinTokenCreate
from planeyard_core.credentials.service import CredentialService, JoinTokenService
from planeyard_core.models.base import Document
from planeyard_core.models.requests import PageQuery, Role, WriteOptions
from planeyard_core.tenants.schemas import Action

router = PageRouter("/tenants/{tenant_id:uuid}")

_HOLDER = Field("name", "Holder", hint="Who or what it is for, such as an email address.")
_ROLES = {
    "admin": "admin: everything",
    "viewer": "viewer: reads all but Secrets",
    "monitoring": "monitoring: reads only metrics",
}


@router.page("/kubeconfigs", Role.VIEWER)
def credentials(ctx: PageContext, tenant_id: UUID) -> Response:
    return _list(ctx, tenant_id, ctx.services.credentials, "kubeconfig", Action.ISSUE_CREDENTIAL)


@router.page("/join-tokens", Role.VIEWER)
def join_tokens(ctx: PageContext, tenant_id: UUID) -> Response:
    return _list(ctx, tenant_id, ctx.services.join_tokens, "join token", Action.ISSUE_JOIN_TOKEN)


@router.form("/kubeconfigs/new", Role.MEMBER)
def new_credential(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        # A download leaves the form open, so a second click must issue a new kubeconfig and not replay the first.
        request, options = CredentialCreate.parse(document), replace(options, idempotency_key=None)
        issued = ctx.run_async(ctx.services.credentials.create(ctx.caller, tenant_id, request, options))
        grant = f"the role {issued.role} in {tenant.project}/{tenant.name} until {moment(issued.expires_at)}"
        return download(f"# This grants {grant}.\n{issued.kubeconfig}", f"{tenant.name}.kubeconfig", "application/yaml")

    target = Target(ctx, tenant_id)
    tenant, fields = target.tenant, [_HOLDER, Field("role", "Role", Kind.CHOICE, choices=_ROLES), ttl_field(DAY)]
    intro = "Each kubeconfig has a certificate of its own, and can be revoked alone."
    form = target.form(Action.ISSUE_CREDENTIAL, "A kubeconfig for", intro, run, *fields)
    return replace(form, button="Download", back=f"/tenants/{tenant_id}/kubeconfigs", shows_impact=False)


@router.form("/join-tokens/new", Role.MEMBER)
def new_join_token(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        request = JoinTokenCreate.parse(document)
        issued = ctx.run_async(ctx.services.join_tokens.create(ctx.caller, tenant_id, request, options))
        note = f"Run this as root on a machine that has kubeadm. It lets any join until {moment(issued.expires_at)}."
        return secret_page(ctx, form.title, issued.command, note, f"/tenants/{tenant_id}")

    form = Target(ctx, tenant_id).form(Action.ISSUE_JOIN_TOKEN, "Join a node to", "", run, _HOLDER, ttl_field(DAY))
    back = f"/tenants/{tenant_id}/join-tokens"
    return replace(form, button="Show the command", back=back, shows_impact=False, shows_secret=True)


@router.form("/kubeconfigs/{grant_id:uuid}/revoke", Role.MEMBER)
def revoke_credential(ctx: PageContext, tenant_id: UUID, grant_id: UUID) -> Form:
    grant = ctx.services.credentials.get(ctx.caller, tenant_id, grant_id)
    intro = "It stops working within seconds. Whatever was made with it, such as a service account, stays."
    return _revocation(ctx, ctx.services.credentials, grant, f"{grant.role} kubeconfig", "kubeconfigs", intro)


@router.form("/join-tokens/{grant_id:uuid}/revoke", Role.MEMBER)
def revoke_join_token(ctx: PageContext, tenant_id: UUID, grant_id: UUID) -> Form:
    grant = ctx.services.join_tokens.get(ctx.caller, tenant_id, grant_id)
    intro = "No more nodes can join with it. Those that have joined stay."
    return _revocation(ctx, ctx.services.join_tokens, grant, f"join token {grant.token_id}", "join-tokens", intro)


def _list(
    ctx: PageContext, tenant_id: UUID, service: CredentialService | JoinTokenService, noun: str, issue: Action
) -> Response:
    target = Target(ctx, tenant_id)
    page: Listing[Grant] = listing(
        ctx,
        PageQuery,
        lambda caller, query: service.list(caller, tenant_id, query, newest_first=True),
        lambda caller, _: service.count(caller, tenant_id),
    )
    title, refusal = f"{noun.capitalize()}s", target.state.refusals.get(issue)
    return ctx.render("tenants/grants", title=title, tenant=target.tenant, page=page, noun=noun, refusal=refusal)


def _revocation(
    ctx: PageContext, service: CredentialService | JoinTokenService, grant: Grant, what: str, path: str, intro: str
) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.run_async(service.revoke(ctx.caller, grant.tenant_id, grant.id, options))

    what += f" of {grant.name}" if grant.name else ""
    times = f"It was issued on {moment(grant.created_at)}, and is valid until {moment(grant.expires_at)}."
    return Form(
        f"Revoke the {what}",
        "Revoke",
        f"/tenants/{grant.tenant_id}/{path}",
        run,
        intro=intro,
        done=f"Accepted: revoke the {what}.",
        subject=f"{about(ctx.tenant(grant.tenant_id))} {times}",
        is_dangerous=True,
    )

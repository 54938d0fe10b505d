"""These pages manage API keys."""

from dataclasses import replace
from functools import partial
from urllib.parse import urlencode
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.common_fields import ttl_field
from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.formatting import moment
from planeyard_api.dashboard.forms import Form, confirmed_by_name, secret_page
from planeyard_api.dashboard.listing import listing
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.access.schemas import ApiKey, ApiKeyCreate, ApiKeyQuery, ApiKeyState, Revocation
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions

router = PageRouter("/keys")

_ROLES = {
    Role.MEMBER.value: "member: manages one project's tenants",
    Role.VIEWER.value: "viewer: reads one project",
    Role.ADMIN.value: "admin: everything, in every project",
}
_WAY_BACK = (
    "Nobody can then manage projects, plans or keys, here or through the API. The way back is to run "
    "`planeyard admin create-key NAME` with Planeyard's database settings, as in the API's container."
)


@router.page("", Role.ADMIN, menu="API keys")
def keys(ctx: PageContext) -> Response:
    service = ctx.services.api_keys
    page = listing(ctx, ApiKeyQuery, partial(service.list, newest_first=True), service.count)
    return ctx.render("keys", title="API keys", page=page)


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        key = ctx.services.api_keys.create(ctx.caller, ApiKeyCreate.parse(document), options)
        until = moment(key.expires_at) if key.expires_at else "it is revoked"
        note = f"{_about(key)} It works for REST, gRPC and this dashboard until {until}."
        return secret_page(ctx, f"The key {key.name}", key.key, note, _list_of(key.project))

    project = ctx.parameters.get("project")
    fields = [
        Field("name", "Name", hint="Lower-case letters, digits and hyphens.", required=True),
        Field("role", "Role", Kind.CHOICE, choices=_ROLES),
        Field("project", "Project", Kind.PROJECT, project, "Empty for an admin."),
        ttl_field(None, "Never"),
        Field("requestsPerMinute", "Requests a minute", Kind.NUMBER, folded=True),
    ]
    return Form("New API key", "Create the key", _list_of(project), run, fields, shows_secret=True)


@router.form("/{key_id:uuid}/revoke", Role.ADMIN)
def revoke(ctx: PageContext, key_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.api_keys.revoke(ctx.caller, key_id, Revocation.parse(document), options)

    def leaves_no_admin(*, cascade: bool) -> bool:
        return ctx.services.api_keys.leaves_no_admin(ctx.caller, key_id, Revocation(cascade=cascade))

    key = ctx.services.api_keys.get(ctx.caller, key_id)
    own = " You are signed in with it, and will be signed out." if key_id == ctx.caller.key_id else ""
    form = Form(
        f"Revoke the key {key.name}",
        "Revoke the key",
        _list_of(key.project),
        run,
        [Field("cascade", "Also revoke the kubeconfigs, join tokens and keys that it has issued", Kind.CHECK)],
        f"It stops working at once.{own}",
        done=f"The key {key.name} is revoked.",
        subject=f"{_about(key)} It was made on {moment(key.created_at)}.",
        is_dangerous=True,
    )
    if key.role != Role.ADMIN or not leaves_no_admin(cascade=True):
        return form
    if key.state != ApiKeyState.ACTIVE or not leaves_no_admin(cascade=False):
        return replace(
            form, warning=f"All other admin keys come from it, so the box below revokes the last. {_WAY_BACK}"
        )
    run_if_named, confirmation = confirmed_by_name("key", key.name, run)
    warning = f"This is the last admin key. {_WAY_BACK}"
    return replace(form, run=run_if_named, fields=[confirmation, *form.fields], warning=warning)


def _about(key: ApiKey) -> str:
    return f"It is a {key.role} key of the project {key.project}." if key.project else "It is an admin key."


def _list_of(project: str | None) -> str:
    return f"/keys?{urlencode({'project': project})}" if project else "/keys"

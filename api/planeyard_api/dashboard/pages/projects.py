"""These pages manage projects and API keys."""

from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind, ttl_field
from planeyard_api.dashboard.forms import Form, deletion_form, secret_page
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.access.schemas import ApiKeyCreate, ApiKeyQuery, Revocation
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.projects.schemas import ProjectCreate, ProjectPatch, ProjectQuery

router = PageRouter()

_ROLES = {
    Role.MEMBER.value: "member: manages one project's tenants",
    Role.VIEWER.value: "viewer: reads one project",
    Role.ADMIN.value: "admin: everything, in every project",
}


@router.page("/projects", Role.VIEWER, menu="Projects")
def projects(ctx: PageContext) -> Response:
    return ctx.render(
        "projects", title="Projects", page=ctx.services.projects.list(ctx.caller, ctx.query(ProjectQuery))
    )


@router.form("/projects/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.projects.create(ctx.caller, ProjectCreate.parse(document), options)

    fields = [Field("name", "Name", required=True), *_settings({})]
    return Form("New project", "Create the project", "/projects", run, fields, "A project is one customer.")


@router.form("/projects/{project_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, project_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.projects.update(ctx.caller, str(project_id), [ProjectPatch.parse(document)], options)

    project = ctx.services.projects.get(ctx.caller, str(project_id))
    return Form(
        f"Edit {project.name}",
        "Save",
        "/projects",
        run,
        _settings(project.document()),
        etag=project.etag,
        is_patch=True,
    )


@router.form("/projects/{project_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, project_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.projects.delete(ctx.caller, str(project_id), options)

    name = ctx.services.projects.get(ctx.caller, str(project_id)).name
    return deletion_form(
        "project", name, "/projects", "It must have no tenants. Its keys are revoked, and its usage stays.", run
    )


@router.page("/keys", Role.ADMIN, menu="API keys")
def keys(ctx: PageContext) -> Response:
    return ctx.render("keys", title="API keys", page=ctx.services.api_keys.list(ctx.caller, ctx.query(ApiKeyQuery)))


@router.form("/keys/new", Role.ADMIN)
def create_key(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        issued = ctx.services.api_keys.create(ctx.caller, ApiKeyCreate.parse(document), options)
        return secret_page(
            ctx, f"The key {issued.name}", issued.key, "It works for REST, gRPC and this dashboard.", "/keys"
        )

    fields = [
        Field("name", "Name", required=True),
        Field("role", "Role", Kind.CHOICE, choices=_ROLES),
        Field("project", "Project", value=ctx.parameters.get("project"), hint="Empty for an admin."),
        ttl_field(None, "Never"),
        Field("requestsPerMinute", "Requests a minute", Kind.NUMBER, folded=True),
    ]
    return Form("New API key", "Create the key", "/keys", run, fields)


@router.form("/keys/{key_id:uuid}/revoke", Role.ADMIN)
def revoke_key(ctx: PageContext, key_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.api_keys.revoke(ctx.caller, key_id, Revocation.parse(document), options)

    title = f"Revoke {ctx.services.api_keys.get(ctx.caller, key_id).name}"
    intro = "You are signed in with it, and will be signed out." if key_id == ctx.caller.key_id else ""
    cascade = Field("cascade", "Also revoke the kubeconfigs, join tokens and keys that it has issued", Kind.CHECK)
    return Form(
        title, "Revoke the key", "/keys", run, [cascade], intro=f"It stops working at once. {intro}", is_dangerous=True
    )


def _settings(project: Document) -> list[Field]:
    return [
        Field(name, label, kind, at_path(project, name), hint)
        for name, label, kind, hint in (
            ("externalId", "External id", Kind.TEXT, "Your own reference, such as an account number."),
            ("quota.tenants", "Most tenants", Kind.NUMBER, "Empty is no limit."),
            ("quota.replicas", "Most replicas", Kind.NUMBER, "Over all its tenants. Empty is no limit."),
            ("privatePlans", "Private plans", Kind.WORDS, "Those that its members may choose."),
        )
    ]

"""Customers and their keys."""

from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.fields import Field, Kind, lifetime
from planeyard_api.dashboard.forms import Form, deletion, reveal
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.visit import Visit
from planeyard_core.access.schemas import ApiKeyCreate, ApiKeyQuery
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
def projects(visit: Visit) -> Response:
    return visit.render(
        "projects", title="Projects", page=visit.services.projects.list(visit.caller, visit.query(ProjectQuery))
    )


@router.form("/projects/new", Role.ADMIN)
def create(visit: Visit) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        visit.services.projects.create(visit.caller, ProjectCreate.parse(document), options)

    fields = [Field("name", "Name", required=True), *_settings({})]
    return Form("New project", "Create the project", "/projects", run, fields, "A project is one customer.")


@router.form("/projects/{project_id:uuid}/edit", Role.ADMIN)
def edit(visit: Visit, project_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        visit.services.projects.update(visit.caller, str(project_id), [ProjectPatch.parse(document)], options)

    project = visit.services.projects.get(visit.caller, str(project_id))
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
def delete(visit: Visit, project_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        visit.services.projects.delete(visit.caller, str(project_id), options)

    name = visit.services.projects.get(visit.caller, str(project_id)).name
    return deletion(
        "project", name, "/projects", "It must have no tenants. Its keys are revoked, and its usage stays.", run
    )


@router.page("/keys", Role.ADMIN, menu="API keys")
def keys(visit: Visit) -> Response:
    return visit.render(
        "keys", title="API keys", page=visit.services.api_keys.list(visit.caller, visit.query(ApiKeyQuery))
    )


@router.form("/keys/new", Role.ADMIN)
def create_key(visit: Visit) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        issued = visit.services.api_keys.create(visit.caller, ApiKeyCreate.parse(document), options)
        return reveal(
            visit, f"The key {issued.name}", issued.key, "It works for REST, gRPC and this dashboard.", "/keys"
        )

    fields = [
        Field("name", "Name", required=True),
        Field("role", "Role", Kind.CHOICE, choices=_ROLES),
        Field("project", "Project", value=visit.parameters.get("project"), hint="Empty for an admin."),
        lifetime(None, "Never"),
        Field("requestsPerMinute", "Requests a minute", Kind.NUMBER, folded=True),
    ]
    return Form("New API key", "Create the key", "/keys", run, fields)


@router.form("/keys/{key_id:uuid}/revoke", Role.ADMIN)
def revoke_key(visit: Visit, key_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        visit.services.api_keys.revoke(visit.caller, key_id, options)

    title = f"Revoke {visit.services.api_keys.get(visit.caller, key_id).name}"
    intro = "You are signed in with it, and will be signed out." if key_id == visit.caller.key_id else ""
    return Form(title, "Revoke the key", "/keys", run, intro=f"It stops working at once. {intro}", is_dangerous=True)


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

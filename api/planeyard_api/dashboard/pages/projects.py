"""These pages find, show and manage projects."""

from uuid import UUID

from starlette.responses import JSONResponse, Response

from planeyard_api.dashboard.common_fields import choices_of
from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form, deletion_form, refusal_of
from planeyard_api.dashboard.listing import filtered, listing
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.access.schemas import ApiKeyQuery
from planeyard_core.events.schemas import EventHistoryQuery
from planeyard_core.fleet.schemas import TenantSearch
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.projects.schemas import Project, ProjectCreate, ProjectPatch, ProjectQuery
from planeyard_core.usage.schemas import UsageFilters

router = PageRouter("/projects")


@router.page("", Role.VIEWER, menu="Projects")
def projects(ctx: PageContext) -> Response:
    service, text = ctx.services.projects, ctx.parameters.get("search")
    page = listing(ctx, ProjectQuery, service.list, service.count)
    # The list is in the order of creation, so the project that was meant may be pages away.
    best = list(service.suggest(ctx.caller, text))[:3] if text and page.next_page_token else []
    return ctx.render("projects/list", title="Projects", page=page, best=best)


@router.page("/suggestions", Role.VIEWER)
def suggestions(ctx: PageContext) -> Response:
    suggest = ctx.services.projects.suggest
    return JSONResponse(filtered(ctx, ProjectQuery, lambda caller, query: suggest(caller, query.search or "")) or {})


@router.page("/named/{name}", Role.VIEWER)
def by_name(ctx: PageContext, name: str) -> Response:
    """A tenant and a key have only the name of their project to link to."""
    return redirect(f"/projects/{ctx.services.projects.get(ctx.caller, name).id}")


@router.page("/{project_id:uuid}", Role.VIEWER)
def show(ctx: PageContext, project_id: UUID) -> Response:
    services, caller, project = ctx.services, ctx.caller, _read(ctx, project_id)
    first = {"project": project.name, "pageSize": 10}
    keys = ApiKeyQuery.parse(first)
    return ctx.render(
        "projects/detail",
        title=project.name,
        project=project,
        tenants=services.fleet.search(caller, TenantSearch.parse(first)),
        keys=services.api_keys.list(caller, keys, newest_first=True).items if caller.is_admin else [],
        key_count=services.api_keys.count(caller, keys) if caller.is_admin else 0,
        totals=services.usage.totals(caller, UsageFilters.parse({"project": project.name})),
        events=services.events.history(caller, EventHistoryQuery.parse(first)).items,
    )


@router.form("/new", Role.ADMIN)
def create(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        project = ctx.services.projects.create(ctx.caller, ProjectCreate.parse(document), options)
        return redirect(f"/projects/{project.id}", f"The project {project.name} is created.")

    fields = [Field("name", "Name", hint="Lower-case letters, digits and hyphens.", required=True), *_settings(ctx, {})]
    return Form("New project", "Create the project", "/projects", run, fields, "A project is one customer.")


@router.form("/{project_id:uuid}/edit", Role.ADMIN)
def edit(ctx: PageContext, project_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.projects.update(ctx.caller, str(project_id), [ProjectPatch.parse(document)], options)

    project = _read(ctx, project_id)
    return Form(
        f"Edit the project {project.name}",
        "Save",
        f"/projects/{project_id}",
        run,
        _settings(ctx, project.document()),
        done=f"The project {project.name} is saved.",
        etag=project.etag,
        is_patch=True,
    )


@router.form("/{project_id:uuid}/delete", Role.ADMIN)
def delete(ctx: PageContext, project_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.projects.delete(ctx.caller, str(project_id), options)

    name = _read(ctx, project_id).name
    return deletion_form(
        "project", name, "/projects", "Its keys are revoked, and its usage stays.", run, refusal_of(run)
    )


def _read(ctx: PageContext, project_id: UUID) -> Project:
    return ctx.services.projects.get(ctx.caller, str(project_id))


def _settings(ctx: PageContext, project: Document) -> list[Field]:
    private = choices_of(plan.name for plan in ctx.services.plans.list(ctx.caller, LARGEST_PAGE).items if plan.private)
    about_plans = "Those that its members may choose." if private else "No plan is private."
    return [
        *(
            Field(name, label, kind, at_path(project, name), hint)
            for name, label, kind, hint in (
                ("externalId", "External id", Kind.TEXT, "Your own reference, such as an account number."),
                ("quota.tenants", "Most tenants", Kind.NUMBER, "Empty is no limit."),
                ("quota.replicas", "Most replicas", Kind.NUMBER, "Over all its tenants. Empty is no limit."),
            )
        ),
        Field("privatePlans", "Private plans", Kind.CHECKS, project.get("privatePlans"), about_plans, private),
    ]

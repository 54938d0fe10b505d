from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    Calling,
    ChangeOptions,
    CreateOptions,
    IdOrName,
    Using,
    answer,
    api_router,
    created,
)
from planeyard_api.rest.problems import documented
from planeyard_core.projects.schemas import Project, ProjectCreate, ProjectPage, ProjectPatch, ProjectQuery

router = api_router("/projects", "Projects")


@router.post("", status_code=201, response_model=Project, responses=documented(409))
def create_project(body: ProjectCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    project = services.projects.create(caller, body, options)
    return created(project, 201, f"/projects/{project.id}", options)


@router.get("", response_model=ProjectPage)
def list_projects(query: Annotated[ProjectQuery, Query()], caller: Calling, services: Using) -> Response:
    """A member or a viewer sees its own."""
    return answer(services.projects.list(caller, query))


@router.get("/{id}", response_model=Project, responses=documented(404))
def get_project(project: IdOrName, caller: Calling, services: Using) -> Response:
    return answer(services.projects.get(caller, project))


@router.patch("/{id}", response_model=Project, responses=documented(404, 412))
def update_project(
    project: IdOrName, body: ProjectPatch, options: ChangeOptions, caller: Calling, services: Using
) -> Response:
    """A quota below what is used stops nothing that runs."""
    return answer(services.projects.update(caller, project, [body], options))


@router.delete("/{id}", response_model=Project, responses=CHANGE_PROBLEMS)
def delete_project(project: IdOrName, options: ChangeOptions, caller: Calling, services: Using) -> Response:
    """Refused while it has tenants or backups. Its keys are revoked, and its usage stays."""
    return answer(services.projects.delete(caller, project, options))

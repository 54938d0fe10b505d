from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import (
    CHANGE_PROBLEMS,
    CallerDep,
    ChangeOptions,
    CreateOptions,
    IdOrName,
    ServicesDep,
    api_router,
    created_response,
    json_response,
)
from planeyard_api.rest.problems import problem_responses
from planeyard_core.projects.schemas import Project, ProjectCreate, ProjectPage, ProjectPatch, ProjectQuery

router = api_router("/projects", "Projects")


@router.post("", status_code=201, response_model=Project, responses=problem_responses(409))
def create_project(body: ProjectCreate, options: CreateOptions, caller: CallerDep, services: ServicesDep) -> Response:
    project = services.projects.create(caller, body, options)
    return created_response(project, 201, f"/projects/{project.id}", options)


@router.get("", response_model=ProjectPage)
def list_projects(query: Annotated[ProjectQuery, Query()], caller: CallerDep, services: ServicesDep) -> Response:
    """A member or a viewer sees its own."""
    return json_response(services.projects.list(caller, query))


@router.get("/{id}", response_model=Project, responses=problem_responses(404))
def get_project(project: IdOrName, caller: CallerDep, services: ServicesDep) -> Response:
    return json_response(services.projects.get(caller, project))


@router.patch("/{id}", response_model=Project, responses=problem_responses(404, 412))
def update_project(
    project: IdOrName, body: ProjectPatch, options: ChangeOptions, caller: CallerDep, services: ServicesDep
) -> Response:
    """A quota below what is used stops nothing that runs."""
    return json_response(services.projects.update(caller, project, [body], options))


@router.delete("/{id}", response_model=Project, responses=CHANGE_PROBLEMS)
def delete_project(project: IdOrName, options: ChangeOptions, caller: CallerDep, services: ServicesDep) -> Response:
    """Refused while it has tenants or backups. Its keys are revoked, and its usage stays."""
    return json_response(services.projects.delete(caller, project, options))

from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import Calling, ChangeOptions, CreateOptions, Using, answer, api_router, created
from planeyard_api.rest.problems import documented
from planeyard_core.models.requests import PageQuery
from planeyard_core.versions.schemas import OfferedVersion, VersionCreate, VersionImages, VersionPage

router = api_router("/versions", "Versions")


@router.post("", status_code=201, response_model=OfferedVersion, responses=documented(409))
def create_version(body: VersionCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    version = services.versions.create(caller, body, options)
    return created(version, 201, f"/versions/{version.name}", options)


@router.get("", response_model=VersionPage)
def list_versions(query: Annotated[PageQuery, Query()], caller: Calling, services: Using) -> Response:
    return answer(services.versions.list(caller, query))


@router.get("/{name}", response_model=OfferedVersion, responses=documented(404))
def get_version(name: str, caller: Calling, services: Using) -> Response:
    return answer(services.versions.get(caller, name))


@router.patch("/{name}", response_model=OfferedVersion, responses=documented(404, 412))
def update_version(
    name: str, body: VersionImages, options: ChangeOptions, caller: Calling, services: Using
) -> Response:
    """A tenant gets the new images when it is upgraded to this version, or refreshed."""
    return answer(services.versions.update(caller, name, body, options))


@router.delete("/{name}", response_model=OfferedVersion, responses=documented(404, 409, 412))
def delete_version(name: str, options: ChangeOptions, caller: Calling, services: Using) -> Response:
    """Tenants that run it go on running it."""
    return answer(services.versions.delete(caller, name, options))

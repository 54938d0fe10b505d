from typing import Annotated

from fastapi import Query, Response

from planeyard_api.rest.conventions import Calling, ChangeOptions, CreateOptions, Using, answer, api_router
from planeyard_api.rest.problems import documented
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.version import OfferedVersion, VersionCreate, VersionImages, VersionPage

router = api_router("/versions", "Versions")


@router.post("", status_code=201, response_model=OfferedVersion, responses=documented(409))
def create_version(body: VersionCreate, options: CreateOptions, caller: Calling, services: Using) -> Response:
    version = services.versions.create(caller, body, options)
    response = _answer(version, 201)
    if not options.dry_run:
        response.headers["Location"] = f"/versions/{version.name}"
    return response


@router.get("", response_model=VersionPage)
def list_versions(query: Annotated[PageQuery, Query()], services: Using) -> Response:
    return answer(services.versions.list(query))


@router.get("/{name}", response_model=OfferedVersion, responses=documented(404))
def get_version(name: str, services: Using) -> Response:
    return _answer(services.versions.get(name), 200)


@router.patch("/{name}", response_model=OfferedVersion, responses=documented(404, 412))
def update_version(name: str, body: VersionImages, options: ChangeOptions, services: Using) -> Response:
    """A tenant gets the new images when it is upgraded to this version, or refreshed."""
    return _answer(services.versions.update(name, body, options), 200)


@router.delete("/{name}", response_model=OfferedVersion, responses=documented(404, 409, 412))
def delete_version(name: str, options: ChangeOptions, services: Using) -> Response:
    """Tenants that run it go on running it."""
    return _answer(services.versions.delete(name, options), 200)


def _answer(version: OfferedVersion, status: int) -> Response:
    return answer(version, status, ETag=f'"{version.etag}"')

"""All routes share this router class, these parameters and these ways to build a response."""

from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response

from planeyard_api.rest.problems import problem_responses
from planeyard_api.rest.strict_route import StrictRoute
from planeyard_core.models.base import Model
from planeyard_core.models.requests import Caller, IdempotencyKey, WriteOptions
from planeyard_core.rollouts.schemas import Rollout
from planeyard_core.services import Services

EVENT_STREAM = "text/event-stream"
CHANGE_PROBLEMS = problem_responses(404, 409, 412)

_DryRun = Annotated[bool, Query(alias="dryRun", description="Run every check and store nothing.")]


def api_router(prefix: str, tag: str, route: type[StrictRoute] = StrictRoute) -> APIRouter:
    return APIRouter(
        prefix=prefix, tags=[tag], route_class=route, responses=problem_responses(401, 403, 413, 422, 429, 503)
    )


def json_response(model: Model, status: int = 200, **headers: str) -> Response:
    """Sends only the fields that were set, so that `spec` reads as it was given."""
    if etag := getattr(model, "etag", None):
        headers["ETag"] = f'"{etag}"'
    return Response(model.model_dump_json(exclude_unset=True), status, headers, "application/json")


def created_response(model: Model, status: int, location: str, options: WriteOptions) -> Response:
    return json_response(model, status) if options.dry_run else json_response(model, status, Location=location)


def started_response(rollout: Rollout, options: WriteOptions) -> Response:
    return created_response(rollout, 202, f"/rollouts/{rollout.id}", options)


async def _services(request: Request) -> Any:
    return request.app.state.services


async def _caller(request: Request) -> Any:
    return request.scope["caller"]


async def _dry_run_options(dry_run: _DryRun = False) -> WriteOptions:
    return WriteOptions(dry_run=dry_run)


async def _create_options(
    dry_run: _DryRun = False,
    key: Annotated[
        IdempotencyKey | None,
        Header(alias="Idempotency-Key", description="A repeat with this key gets the first answer, for 24 hours."),
    ] = None,
) -> WriteOptions:
    return WriteOptions(dry_run=dry_run, idempotency_key=key)


async def _change_options(
    dry_run: _DryRun = False,
    if_match: Annotated[str, Header(alias="If-Match", description="Change only if the etag is this.")] = "*",
) -> WriteOptions:
    etags = frozenset(tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(","))
    return WriteOptions(dry_run=dry_run, etags=None if "*" in etags else etags)


ServicesDep = Annotated[Services, Depends(_services)]
CallerDep = Annotated[Caller, Depends(_caller)]
DryRunOptions = Annotated[WriteOptions, Depends(_dry_run_options)]
CreateOptions = Annotated[WriteOptions, Depends(_create_options)]
ChangeOptions = Annotated[WriteOptions, Depends(_change_options)]
PathId = Annotated[UUID, Path(alias="id")]
IdOrName = Annotated[str, Path(alias="id", description="Its id or its name.")]

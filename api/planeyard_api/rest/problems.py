"""Every error leaves as an RFC 9457 problem."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ConfigDict
from starlette.exceptions import HTTPException

from planeyard_api.statuses import internal_error, status_of
from planeyard_core.errors import InvalidError, PlaneyardError, RateLimitedError
from planeyard_core.models.base import Document, Model, field_errors

MEDIA_TYPE = "application/problem+json"

_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "2"},
}
_EXAMPLE: Document = {
    "type": "about:blank",
    "title": "Conflict",
    "status": 409,
    "reason": "NameTaken",
    "detail": "Project 'acme' already has a tenant named 'shop'.",
    "errors": [{"field": "name", "message": "is taken"}],
}


class FieldProblem(Model):
    field: str
    message: str


class Problem(Model):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    type: str
    title: str
    status: int
    detail: str
    reason: str
    """Stable; meant for programs."""
    errors: list[FieldProblem]


def problem_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}


def problem_response(error: PlaneyardError) -> JSONResponse:
    status = status_of(error).http
    if isinstance(error, RateLimitedError):
        return _problem_json(status, error, {"Retry-After": str(error.retry_seconds)})
    return _problem_json(status, error, _HEADERS.get(status))


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(PlaneyardError)
    async def refused(_: Request, error: PlaneyardError) -> JSONResponse:
        return problem_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI starts each location with "body", "query", "path" or "header".
        errors = field_errors(fault | {"loc": fault["loc"][1:]} for fault in error.errors())
        return problem_response(InvalidError.of(errors))

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> JSONResponse:
        status = HTTPStatus(error.status_code)
        cause = PlaneyardError(status.phrase.replace(" ", ""), f"{status.phrase}. The routes are at /docs.")
        return _problem_json(status, cause, error.headers)

    @app.exception_handler(Exception)
    async def crashed(_: Request, __: Exception) -> JSONResponse:
        return problem_response(internal_error())


def _problem_json(status: HTTPStatus, error: PlaneyardError, headers: Mapping[str, str] | None) -> JSONResponse:
    problem = Problem(
        type="about:blank",
        title=status.phrase,
        status=status,
        detail=error.message,
        reason=error.reason,
        errors=[FieldProblem(field=field, message=message) for field, message in error.errors],
    )
    return JSONResponse(problem.document(), status, headers, MEDIA_TYPE)

"""One table gives each class of error its HTTP status and its gRPC code."""

from http import HTTPStatus
from typing import NamedTuple

from grpc import StatusCode

from planeyard_core import errors


class Status(NamedTuple):
    http: HTTPStatus
    grpc: StatusCode


_STATUSES: dict[type[errors.PlaneyardError], Status] = {
    errors.InvalidError: Status(HTTPStatus.UNPROCESSABLE_ENTITY, StatusCode.INVALID_ARGUMENT),
    errors.UnauthenticatedError: Status(HTTPStatus.UNAUTHORIZED, StatusCode.UNAUTHENTICATED),
    errors.ForbiddenError: Status(HTTPStatus.FORBIDDEN, StatusCode.PERMISSION_DENIED),
    errors.NotFoundError: Status(HTTPStatus.NOT_FOUND, StatusCode.NOT_FOUND),
    errors.AlreadyExistsError: Status(HTTPStatus.CONFLICT, StatusCode.ALREADY_EXISTS),
    errors.WrongStateError: Status(HTTPStatus.CONFLICT, StatusCode.FAILED_PRECONDITION),
    errors.StaleEtagError: Status(HTTPStatus.PRECONDITION_FAILED, StatusCode.ABORTED),
    errors.ExpiredError: Status(HTTPStatus.GONE, StatusCode.OUT_OF_RANGE),
    errors.RateLimitedError: Status(HTTPStatus.TOO_MANY_REQUESTS, StatusCode.RESOURCE_EXHAUSTED),
    errors.TooLargeError: Status(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, StatusCode.RESOURCE_EXHAUSTED),
    errors.UnavailableError: Status(HTTPStatus.SERVICE_UNAVAILABLE, StatusCode.UNAVAILABLE),
    errors.PlaneyardError: Status(HTTPStatus.INTERNAL_SERVER_ERROR, StatusCode.INTERNAL),
}


def status_of(error: errors.PlaneyardError) -> Status:
    return next(
        _STATUSES[kind] for kind in type(error).__mro__ if issubclass(kind, errors.PlaneyardError) and kind in _STATUSES
    )


def internal_error() -> errors.PlaneyardError:
    return errors.PlaneyardError("InternalError", "Planeyard failed to handle the request. Its log has the cause.")

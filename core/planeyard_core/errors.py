"""Defines the refusals that a caller can act on. Each front end maps these classes to its own status codes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self


class FieldError(NamedTuple):
    field: str
    message: str


class LeftToTenant(FieldError):  # noqa: N818
    """A required field that only a tenant can fill, such as its hostname. A plan may leave it out."""


class PlaneyardError(Exception):
    """`reason` is stable and meant for programs; `message` is meant for people."""

    def __init__(self, reason: str, message: str, errors: Sequence[FieldError] = ()) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.errors = tuple(errors)

    @classmethod
    def about(cls, field: str, reason: str, cause: str) -> Self:
        return cls(reason, f"{field}: {cause}", [FieldError(field, cause)])


class InvalidError(PlaneyardError):
    MAX_LISTED = 50

    @classmethod
    def of(cls, errors: Sequence[FieldError]) -> Self:
        message = f"{errors[0].field}: {errors[0].message}"
        if len(errors) > cls.MAX_LISTED:
            message += f" (and at least {cls.MAX_LISTED} more)"
        elif len(errors) > 1:
            message += f" (and {len(errors) - 1} more)"
        return cls("InvalidInput", message, errors[: cls.MAX_LISTED])

    @classmethod
    def at(cls, field: str, message: str) -> Self:
        return cls.of([FieldError(field, message)])


class UnauthenticatedError(PlaneyardError):
    pass


class ForbiddenError(PlaneyardError):
    pass


class NotFoundError(PlaneyardError):
    pass


class AlreadyExistsError(PlaneyardError):
    pass


class AnsweredBeforeError(AlreadyExistsError):
    """The request has been carried out before, and its answer is not to be given a second time."""


class WrongStateError(PlaneyardError):
    """The request is well formed, but the resource cannot take it now."""


class StaleEtagError(PlaneyardError):
    pass


class ExpiredError(PlaneyardError):
    pass


class RateLimitedError(PlaneyardError):
    def __init__(self, reason: str, message: str, retry_seconds: int) -> None:
        super().__init__(reason, message)
        self.retry_seconds = retry_seconds


class TooLargeError(PlaneyardError):
    pass


class UnavailableError(PlaneyardError):
    """The failure is temporary, so the request is worth trying again."""


class NoDataStoreError(UnavailableError):
    pass


class NoClusterError(UnavailableError):
    pass


def not_available(field: str, name: str | None, available: Iterable[str]) -> FieldError:
    cause = f"'{name}' does not exist" if name else "is required, since there is no default"
    return FieldError(field, f"{cause}; on offer: {', '.join(sorted(available)) or 'none'}")

"""Defines what requests for different resources have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from planeyard_core.errors import ForbiddenError, StaleEtagError
from planeyard_core.models.base import Input
from planeyard_core.models.text import Shape

IdempotencyKey = Annotated[str, Shape("[ -~]+", 255, "printable ASCII, not empty")]
# The count of a list stops just beyond this, so that its time does not grow with a log.
MOST_COUNTED = 10_000


class Role(StrEnum):
    """Each may do all that the ones before it may."""

    VIEWER = "viewer"
    MEMBER = "member"
    ADMIN = "admin"


@dataclass(frozen=True)
class Caller:
    key_id: UUID
    key_name: str
    role: Role
    project_id: UUID | None
    """An admin has no project."""
    project: str | None

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def has(self, role: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(role)

    def require(self, role: Role, what: str = "This") -> None:
        if not self.has(role):
            raise ForbiddenError("RoleTooLow", f"{what} needs a key with the role {role}, and yours has {self.role}.")


class Nothing(Input):
    """The body of a call that takes none. A `dryRun` that was put there by mistake must not be ignored."""


class PageQuery(Input):
    page_size: int = Field(50, ge=1, le=500)
    page_token: str = Field("", max_length=100)
    """The `nextPageToken` of the page before."""


@dataclass(frozen=True)
class WriteOptions:
    dry_run: bool = False
    idempotency_key: str | None = None
    may_replay: bool = True
    """If false, a request that is repeated with its idempotency key is refused, since the answer holds a secret."""
    etags: frozenset[str] | None = None
    """The write happens only if the resource has one of these."""
    before_rollback: Callable[[Any], None] | None = None
    """A dry run calls this with its session, when all else has been done."""

    def require_etag(self, etag: str, noun: str) -> None:
        if self.etags is not None and etag not in self.etags:
            raise StaleEtagError("StaleEtag", f"The {noun} has changed since it was read. Read it again and retry.")


def etag_of(resource_id: UUID, revision: int) -> str:
    return f"{resource_id.hex[:8]}-{revision}"

"""What requests for different resources have in common."""

from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from pydantic import Field

from planeyard_core.models.base import Input
from planeyard_core.models.text import Shape

IdempotencyKey = Annotated[str, Shape("[ -~]+", 255, "printable ASCII, not empty")]


@dataclass(frozen=True)
class Caller:
    key_id: UUID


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
    etags: frozenset[str] | None = None
    """The write happens only if the resource has one of these."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from pydantic import ConfigDict, Field, StrictInt

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Input, Model
from planeyard_core.models.requests import PageQuery, Role
from planeyard_core.models.text import Name


class ApiKeyState(StrEnum):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKED = "revoked"


class ApiKeyCreate(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "ci", "role": "member", "project": "acme"}]})

    name: Name
    """Unique among the project's keys that have not been revoked."""
    role: Role
    project: Name | None = None
    """Required for a member or a viewer. An admin has none."""
    ttl_seconds: StrictInt | None = Field(None, ge=1, le=10 * 365 * 24 * 3600)
    """Unless given, it works until it is revoked."""
    requests_per_minute: StrictInt | None = Field(None, ge=1, le=1_000_000)
    """Unless given, 6,000 for an admin and 600 for others."""


class Revocation(Input):
    cascade: bool = False
    """Also revoke the credentials, join tokens and API keys that it has issued, and all that those keys have."""


class ApiKeyQuery(PageQuery):
    project: Name | None = None
    name: Name | None = None


class ApiKey(Changeable):
    id: UUID
    name: str
    role: Role
    project: str | None
    state: ApiKeyState
    requests_per_minute: int
    created_at: datetime
    expires_at: datetime | None


class IssuedApiKey(ApiKey):
    key: str = Field(repr=False)
    """Shown in this answer alone."""


class ApiKeyPage(Model):
    items: list[ApiKey]
    next_page_token: str | None

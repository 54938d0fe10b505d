"""A project is one customer."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import ConfigDict, Field, StrictInt

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document, Input, Model
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import Name, OneLine

DEFAULT_PROJECT = "default"

_Count = Annotated[StrictInt, Field(ge=0, le=1_000_000)]
_Plans = Annotated[list[Name], Field(max_length=256)]


class ProjectQuota(Input):
    """One that is unset has no limit."""

    tenants: _Count | None = None
    replicas: _Count | None = None
    """Control-plane pods, over all its tenants. Those that are asleep count."""


class ProjectSettings(Input):
    external_id: OneLine | None = None
    """The provider's own reference, such as an account number."""
    quota: ProjectQuota = ProjectQuota()
    private_plans: _Plans = []
    """The private plans that its members may choose."""


class ProjectCreate(ProjectSettings):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "acme", "quota": {"tenants": 5}}]})

    name: Name


class ProjectPatch(Input):
    """A JSON merge patch."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"quota": {"tenants": 10}}]})

    external_id: OneLine | None = None
    quota: Document | None = None
    private_plans: _Plans | None = None


class ProjectQuery(PageQuery):
    search: OneLine | None = None
    """Part of a name or of an external id, in any case, or a whole id."""
    external_id: OneLine | None = None


class QuotaUse(Model):
    tenants: int
    replicas: int


class Project(Changeable):
    id: UUID
    name: str
    external_id: str | None
    quota: ProjectQuota
    used: QuotaUse
    private_plans: list[str]
    etag: str
    created_at: datetime
    updated_at: datetime


class ProjectPage(Model):
    items: list[Project]
    next_page_token: str | None

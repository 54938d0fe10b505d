"""Many tenants at a glance."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.models.base import Model
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import OneLine
from planeyard_core.tenants.schemas import FleetFilters


class Problem(StrEnum):
    STUCK = "stuck"
    UNHEALTHY = "unhealthy"
    EXPIRING = "expiring"


class TenantFacets(FleetFilters):
    search: OneLine | None = None
    """Part of a name or an external id, a whole id, or a label as `key=value`."""
    phase: Phase | None = None
    problem: Problem | None = None


class TenantSearch(TenantFacets, PageQuery):
    pass


class TenantSummary(Model):
    id: UUID
    name: str
    external_id: str | None
    project: str
    plan: str
    cluster: str
    data_store: str
    phase: Phase
    version: str | None
    wanted_replicas: int
    ready_replicas: int
    nodes: int
    ready_nodes: int
    created_at: datetime


class TenantSummaries(Model):
    items: list[TenantSummary]
    total: int
    next_page_token: str | None


class Concern(Model):
    tenant_id: UUID
    name: str
    project: str
    message: str
    at: datetime
    """When it began or, for a certificate, when that expires."""


class Concerns(Model):
    total: int
    first: list[Concern]


class TimeToReady(Model):
    """Of the tenants that became Ready in the last week, or of the last 1,000 if there are more."""

    counts: dict[int | None, int]
    """By the bucket's upper bound in seconds. The last has none."""
    median_seconds: float | None
    p95_seconds: float | None


class Overview(Model):
    concerns: dict[Problem, Concerns]
    phases: dict[Phase, int]
    versions: dict[str, int]
    time_to_ready: TimeToReady

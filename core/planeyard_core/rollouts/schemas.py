"""A rollout as callers write it and read it."""

import re
from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import ConfigDict, Field, PlainValidator, StrictBool, WithJsonSchema, model_validator

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Input, Model, explain_read_only
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import Labels, Name, StoreName, Version
from planeyard_core.tenants.schemas import FleetFilters

MAX_TRIED = 200
"""A dry run tries the change on this many tenants, and only lists the rest."""


def _wave(size: object) -> object:
    """gRPC has no type for a number or a percentage, so a number may come as text too."""
    text = str(size).strip() if type(size) in (int, str) else ""
    if re.fullmatch("[1-9][0-9]{0,5}", text):
        return int(text)
    if re.fullmatch("(100|[1-9][0-9]?) ?%", text):
        return text.replace(" ", "")
    raise ValueError("must be a number of tenants, or a percentage from 1% to 100%")


Wave = Annotated[int | str, PlainValidator(_wave), WithJsonSchema({"anyOf": [{"type": "integer"}, {"type": "string"}]})]
_MaxFailures = Annotated[int, Field(strict=True, ge=0, le=1_000_000)]
_MaxParallel = Annotated[int, Field(strict=True, ge=1, le=5000)]


class Selector(FleetFilters):
    """A tenant must match all that is given, when the rollout is made. An empty selector matches every tenant."""

    labels: Labels = {}
    cluster_labels: Labels = {}
    tenant_ids: Annotated[list[UUID], Field(min_length=1, max_length=5000)] | None = None


class RolloutChange(Input):
    """Has just one of `version`, `refresh`, `plan`, `dataStore`, `cluster` and `leave`."""

    version: Version | None = None
    refresh: StrictBool | None = None
    plan: Name | None = None
    data_store: StoreName | None = None
    cluster: Name | None = None
    leave: Literal["cluster", "dataStore"] | None = None
    """Each tenant goes to another that its plan allows. A cluster must be in the same region."""
    accept_new_endpoint: StrictBool = False
    """As in a relocation. Without it, a tenant whose endpoint cannot move is skipped."""
    accept_client_restart: StrictBool = False
    """As in a move."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(map(bool, (self.version, self.refresh, self.plan, self.data_store, self.cluster, self.leave))) != 1:
            raise ValueError("must have just one of version, refresh, plan, dataStore, cluster and leave")
        return self

    @property
    def relocates(self) -> bool:
        return bool(self.cluster) or self.leave == "cluster"

    @property
    def moves_tenants(self) -> bool:
        return bool(self.data_store or self.cluster or self.leave)


class Pace(Input):
    waves: Annotated[list[Wave], Field(min_length=1, max_length=32)] = [1, "10%", "25%"]
    """The size of each, as a number or a share of all. The last is repeated. Any failure in the first pauses it."""
    max_failures: _MaxFailures = 0
    """It pauses itself when more tenants than this have failed."""
    max_parallel: _MaxParallel = 20
    """No more tenants than this are changed or watched at once."""
    soak_seconds: Annotated[int, Field(strict=True, ge=0, le=86_400)] = 60
    """A tenant with pods is done once it has been healthy for this long after its change."""
    urgent: StrictBool = False
    """If true, it waits for no maintenance window."""


class RolloutCreate(Pace):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"selector": {"version": "v1.37"}, "change": {"version": "v1.37.3"}}]}
    )

    selector: Selector
    change: RolloutChange
    rehearse: StrictBool = False
    """Try each tenant's change on a throwaway clone first. For a version, a refresh or a plan."""


class ClusterDrain(Pace):
    """If the cluster is down, what is not given here defaults to one urgent wave that no failure pauses."""

    cluster: Name | None = None
    """Where the tenants go. Unless given, each to the best of its plan's clusters in the same region."""
    accept_new_endpoint: StrictBool = False
    """Without this, a tenant whose endpoint cannot move is skipped."""


class DataStoreDrain(Pace):
    data_store: StoreName | None = None
    """Where the tenants go. Unless given, each to the best of its plan's datastores that its cluster reaches."""
    accept_client_restart: StrictBool = False
    """Move a tenant even if its kubelets and other watchers will need a restart."""


class RolloutPatch(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"urgent": True}]})

    urgent: StrictBool | None = None
    max_failures: _MaxFailures | None = None
    max_parallel: _MaxParallel | None = None

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        return explain_read_only(name, RolloutCreate, Rollout) or super().explain_unknown(name)


class Resumption(Input):
    skip_failed: StrictBool = False
    """Go on without the tenants that have failed. Unless this is true, they are tried again first."""


class RolloutState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    COMPLETED = "completed"
    CANCELLED = "cancelled"

    @property
    def is_open(self) -> bool:
        return self in (RolloutState.RUNNING, RolloutState.PAUSED)


class TenantProgress(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


class RolloutTenant(Model):
    tenant_id: UUID
    name: str
    project: str
    state: TenantProgress
    reason: str
    """Stable; meant for programs."""
    message: str
    wave: int | None
    """Null until its turn has come. The canary is 1."""
    operation_id: UUID | None
    finished_at: datetime | None


class RolloutCounts(Model):
    waiting: int
    running: int
    done: int
    skipped: int
    failed: int

    @classmethod
    def of(cls, counts: Mapping[TenantProgress, int]) -> Self:
        return cls(**{state.value: counts.get(state, 0) for state in TenantProgress})


class Rollout(Changeable):
    id: UUID
    etag: str
    state: RolloutState
    """`completed` says that each tenant has had its turn. `counts` says how they fared."""
    message: str
    selector: Selector
    change: RolloutChange
    waves: list[Wave]
    max_failures: int
    max_parallel: int
    soak_seconds: int
    urgent: bool
    rehearse: bool
    automatic: bool
    """True if Planeyard made it, for the tenants with `autoUpgrade`."""
    wave: int
    counts: RolloutCounts
    created_at: datetime
    finished_at: datetime | None
    tenants: list[RolloutTenant] | None = Field(None, exclude_if=lambda tenants: tenants is None)
    """Only in the answer to a dry run that starts or resumes it: whom it would touch, and whom it would skip."""


class RolloutQuery(PageQuery):
    state: RolloutState | None = None


class RolloutPage(Model):
    items: list[Rollout]
    next_page_token: str | None


class RolloutTenantQuery(PageQuery):
    state: TenantProgress | None = None


class RolloutTenantPage(Model):
    items: list[RolloutTenant]
    next_page_token: str | None

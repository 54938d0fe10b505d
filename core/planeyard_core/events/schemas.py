"""The log of who did what, and what happened."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from planeyard_core.models.base import Document, Input, Model
from planeyard_core.models.requests import PageQuery, Role
from planeyard_core.models.text import Name, Shape

NOW = "now"


class EventType(StrEnum):
    TENANT_CREATED = "tenant.created"
    TENANT_UPDATED = "tenant.updated"
    TENANT_PHASE_CHANGED = "tenant.phase_changed"
    TENANT_CONDITION_CHANGED = "tenant.condition_changed"
    TENANT_AWAITS_ENDPOINT = "tenant.awaits_endpoint"
    TENANT_ROTATION_STARTED = "tenant.rotation_started"
    TENANT_ROTATION_COMPLETED = "tenant.rotation_completed"
    TENANT_DELETED = "tenant.deleted"
    TENANT_UNDELETED = "tenant.undeleted"
    TENANT_PURGED = "tenant.purged"
    TENANT_RECOVERED = "tenant.recovered"
    TENANT_TRANSFERRED = "tenant.transferred"
    OPERATION_STARTED = "operation.started"
    OPERATION_SUCCEEDED = "operation.succeeded"
    OPERATION_FAILED = "operation.failed"
    OPERATION_SUPERSEDED = "operation.superseded"
    CREDENTIAL_CREATED = "credential.created"
    CREDENTIAL_REVOKED = "credential.revoked"
    JOIN_TOKEN_CREATED = "join_token.created"
    JOIN_TOKEN_REVOKED = "join_token.revoked"
    BACKUP_CREATED = "backup.created"
    BACKUP_DELETED = "backup.deleted"
    API_KEY_CREATED = "api_key.created"
    API_KEY_REVOKED = "api_key.revoked"
    PROJECT_CREATED = "project.created"
    PROJECT_UPDATED = "project.updated"
    PROJECT_DELETED = "project.deleted"
    PLAN_CREATED = "plan.created"
    PLAN_UPDATED = "plan.updated"
    PLAN_DELETED = "plan.deleted"
    VERSION_CREATED = "version.created"
    VERSION_UPDATED = "version.updated"
    VERSION_DELETED = "version.deleted"
    CLUSTER_CREATED = "cluster.created"
    CLUSTER_UPDATED = "cluster.updated"
    CLUSTER_READINESS_CHANGED = "cluster.readiness_changed"
    CLUSTER_ISOLATION_CHANGED = "cluster.isolation_changed"
    CLUSTER_DELETED = "cluster.deleted"
    ROLLOUT_CREATED = "rollout.created"
    ROLLOUT_UPDATED = "rollout.updated"
    ROLLOUT_PAUSED = "rollout.paused"
    ROLLOUT_RESUMED = "rollout.resumed"
    ROLLOUT_CANCELLED = "rollout.cancelled"
    ROLLOUT_COMPLETED = "rollout.completed"
    DATASTORE_CREATED = "datastore.created"
    DATASTORE_UPDATED = "datastore.updated"
    DATASTORE_READINESS_CHANGED = "datastore.readiness_changed"
    DATASTORE_DELETED = "datastore.deleted"
    WEBHOOK_CREATED = "webhook.created"
    WEBHOOK_UPDATED = "webhook.updated"
    WEBHOOK_DELETED = "webhook.deleted"
    WEBHOOK_REDELIVERY_REQUESTED = "webhook.redelivery_requested"


def types_matching(pattern: str) -> list[EventType]:
    return [kind for kind in EventType if pattern in (kind, f"{kind.partition('.')[0]}.*")]


def _known(pattern: str) -> str:
    if not types_matching(pattern):
        groups = dict.fromkeys(f"{kind.partition('.')[0]}.*" for kind in EventType)
        raise ValueError(f"must be a type of event, such as tenant.created, or one of {', '.join(groups)}")
    return pattern


TypePattern = Annotated[str, Field(max_length=64), AfterValidator(_known)]
Cursor = Annotated[str, Shape(f"[0-9]{{1,18}}|{NOW}", 18, f"the cursor of an event or a page, or '{NOW}'")]


class EventTopics(Input):
    project: Name | None = None
    tenant_id: UUID | None = None
    type: TypePattern | None = None
    """Such as `operation.failed` or `tenant.*`."""


class EventHistoryQuery(EventTopics, PageQuery):
    pass


class EventFilters(EventTopics):
    cursor: Cursor | None = None
    """Start after this. `now` skips the past. Unless given, start with the oldest event that is kept."""


class EventQuery(EventFilters):
    page_size: int = Field(50, ge=1, le=500)


class Actor(Model):
    key_id: UUID
    key_name: str
    role: Role


class Event(Model):
    id: UUID
    cursor: str
    type: str
    """Such as `tenant.created`. Later releases may add types."""
    timestamp: datetime
    actor: Actor | None
    """Null for what Planeyard, kubectl or `planeyard admin` did."""
    project: str | None
    tenant_id: UUID | None
    subject: str
    """The id of what the type names. For a version, its name."""
    data: Document


class EventHistory(Model):
    items: list[Event]
    next_page_token: str | None


class EventPage(Model):
    items: list[Event]
    next_cursor: str
    """Ask with this for what comes next, now or later."""
    has_more: bool

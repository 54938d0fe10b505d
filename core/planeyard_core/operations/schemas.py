from datetime import datetime
from enum import StrEnum
from uuid import UUID

from pydantic import Field

from planeyard_core.models.base import Input, Model
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import Name


class OperationKind(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    SCALE = "scale"
    UPGRADE = "upgrade"
    REFRESH = "refresh"
    SLEEP = "sleep"
    WAKE = "wake"
    SUSPEND = "suspend"
    RESUME = "resume"
    ROTATE = "rotate"
    MOVE = "move"
    RELOCATE = "relocate"
    BACKUP = "backup"
    RESTORE = "restore"
    DELETE = "delete"
    UNDELETE = "undelete"
    PURGE = "purge"
    RECOVER = "recover"
    ADOPT = "adopt"
    TRANSFER = "transfer"

    @property
    def removes(self) -> bool:
        return self in (OperationKind.DELETE, OperationKind.PURGE)

    @property
    def noun(self) -> str:
        """Returns the word for a sentence such as "Its creation failed"."""
        return _NOUNS.get(self, self.value)


_NOUNS = {
    OperationKind.CREATE: "creation",
    OperationKind.SCALE: "scaling",
    OperationKind.SLEEP: "going to sleep",
    OperationKind.WAKE: "waking",
    OperationKind.SUSPEND: "suspension",
    OperationKind.RESUME: "resumption",
    OperationKind.ROTATE: "rotation",
    OperationKind.RELOCATE: "relocation",
    OperationKind.DELETE: "deletion",
    OperationKind.UNDELETE: "undeletion",
    OperationKind.RECOVER: "recovery",
    OperationKind.ADOPT: "adoption",
}


class OperationState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SUPERSEDED = "superseded"

    @property
    def ended(self) -> bool:
        return self not in (OperationState.PENDING, OperationState.RUNNING)


class OperationError(Model):
    reason: str
    message: str


class Operation(Model):
    """One accepted change on its way to taking effect."""

    id: UUID
    tenant_id: UUID
    kind: OperationKind
    target: str | None = None
    """The replicas of a scale, the version of an upgrade, the datastore of a move, the cluster of a relocation, or
    what a rotation replaces."""
    state: OperationState
    stage: str
    """`Queued`, then the stage of a workflow or the reason of the tenant's Ready condition, then `Done`."""
    warm: bool = False
    """True for a creation that was served from the plan's warm pool, and false for one that starts cold."""
    rollout_id: UUID | None = None
    """The rollout that has asked for it, if one has."""
    error: OperationError | None
    warnings: list[str]
    created_at: datetime
    finished_at: datetime | None
    recovered_at: datetime | None = None
    """When the change took effect after all, if the operation had failed by then."""


class OperationQuery(PageQuery):
    tenant_id: UUID | None = None
    project: Name | None = None
    cluster: Name | None = None
    """The cluster that the tenant is on now."""
    kind: OperationKind | None = None
    state: OperationState | None = None
    rollout_id: UUID | None = None


class ListedOperation(Operation):
    tenant_name: str
    project: str


class OperationPage(Model):
    items: list[ListedOperation]
    next_page_token: str | None


class WaitQuery(Input):
    wait: float = Field(0, ge=0, le=600, allow_inf_nan=False)
    """Seconds to wait. The answer comes as soon as there is nothing left to wait for."""

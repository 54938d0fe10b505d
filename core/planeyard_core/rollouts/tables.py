from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.platform.counts import Counts
from planeyard_core.platform.tables import Base, Id, Position
from planeyard_core.rollouts.schemas import RolloutState, TenantProgress


class RolloutRow(Base):
    """It and its tenants' rows are written only under its lock, which is taken before any control plane's."""

    __tablename__ = "rollouts"

    id: Mapped[Id]
    position: Mapped[Position]
    revision: Mapped[int]
    created_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]

    selector: Mapped[Document]
    change: Mapped[Document]
    waves: Mapped[list[str]]
    max_failures: Mapped[int]
    max_parallel: Mapped[int]
    soak_seconds: Mapped[int]
    urgent: Mapped[bool]
    rehearse: Mapped[bool]
    automatic: Mapped[bool]

    state: Mapped[RolloutState] = mapped_column(index=True)
    # This says why it is paused or was cancelled.
    message: Mapped[str | None]
    wave: Mapped[int]


class RolloutTenantRow(Base):
    """Says how far a rollout has got with one tenant. It is written in the transaction that changes the tenant."""

    __tablename__ = "rollout_tenants"
    __table_args__ = (
        UniqueConstraint("tenant_id", "rollout_id"),
        Index(None, "rollout_id", "state", "position"),
    )

    id: Mapped[Id]
    position: Mapped[Position]
    rollout_id: Mapped[UUID] = mapped_column(ForeignKey("rollouts.id"))
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"))
    state: Mapped[TenantProgress]
    reason: Mapped[str | None]
    message: Mapped[str | None]
    wave: Mapped[int | None]
    # After a refusal that may pass, it is not tried again before this time.
    retry_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    # If the change is to another cluster or datastore, this is the one that it was on when the rollout was made.
    source_id: Mapped[UUID | None]
    # This is set while a clone of it is tried.
    clone_id: Mapped[UUID | None]
    is_rehearsed: Mapped[bool] = mapped_column(default=False)
    operation_id: Mapped[UUID | None]
    # These are from just before its change. A failure counts only if it was healthy then, and nobody has waived it.
    counts_if_failed: Mapped[bool] = mapped_column(default=False)
    failing_before: Mapped[list[str]] = mapped_column(default=list)
    ready_nodes_before: Mapped[int] = mapped_column(default=0)


class RolloutCountRow(Counts):
    """Counts a rollout's tenants in each state."""

    __tablename__ = "rollout_counts"

    rollout_id: Mapped[UUID] = mapped_column(index=True)
    state: Mapped[TenantProgress]

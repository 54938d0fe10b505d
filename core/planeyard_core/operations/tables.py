from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.operations.schemas import OperationKind, OperationState
from planeyard_core.platform.tables import Base, Id, Position


class OperationRow(Base):
    __tablename__ = "operations"
    __table_args__ = (
        Index("uq_operations_generation", "tenant_id", "generation", unique=True),
        Index(None, "state", "position"),
        Index(None, "kind", "position"),
        Index("ix_operations_rollout_id", "rollout_id", postgresql_where=text("rollout_id IS NOT NULL")),
    )

    id: Mapped[Id]
    position: Mapped[Position]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"))
    # A backup has no generation, since it runs beside the tenant's other operations.
    generation: Mapped[int | None]
    kind: Mapped[OperationKind]
    target: Mapped[str | None]
    state: Mapped[OperationState]
    stage: Mapped[str]
    warm: Mapped[bool] = mapped_column(default=False, server_default="false")
    # This is the rollout that has asked for it, if one has.
    rollout_id: Mapped[UUID | None]
    error_reason: Mapped[str | None]
    error_message: Mapped[str | None]
    warnings: Mapped[list[str]] = mapped_column(default=list)
    created_at: Mapped[datetime]
    deadline_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    recovered_at: Mapped[datetime | None]

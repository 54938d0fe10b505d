from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.request_ids import current_request_id
from planeyard_core.store.tables.base import Base


class WorkKind(StrEnum):
    TENANT = "tenant"
    DATASTORE = "datastore"
    BACKUP = "backup"
    TRANSFER = "transfer"
    WEBHOOK = "webhook"


class WorkRow(Base):
    """See `store/work.py`. Kept apart from its subject, since every pass writes it."""

    __tablename__ = "work"

    subject_id: Mapped[UUID] = mapped_column(primary_key=True)
    kind: Mapped[WorkKind]
    project_id: Mapped[UUID | None]
    # Of the last request that called for work, and whether that one still waits for its pass.
    request_id: Mapped[str | None] = mapped_column(default=current_request_id)
    is_asked: Mapped[bool] = mapped_column(default=False)
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    patrol_at: Mapped[datetime | None] = mapped_column(index=True)
    # What is in flight, if anything is.
    is_patrol: Mapped[bool] = mapped_column(default=False)
    hinted_until: Mapped[datetime | None] = mapped_column(index=True)
    lease_until: Mapped[datetime | None] = mapped_column(index=True)
    lease_epoch: Mapped[int] = mapped_column(BigInteger, default=0)
    attempts: Mapped[int] = mapped_column(default=0)

from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, Identity, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base, Id


class EventRow(Base):
    __tablename__ = "events"
    __table_args__ = (
        Index(None, "project_id", "position"),
        Index(None, "tenant_id", "position"),
        Index(None, "type", "position"),
        Index("ix_events_unnumbered", "serial", postgresql_where=text("position IS NULL")),
    )

    id: Mapped[Id]
    # This follows the order of the writes, which need not be that of their commits.
    serial: Mapped[int] = mapped_column(BigInteger, Identity())
    # This is given after the commit. See `ordering.py`.
    position: Mapped[int | None] = mapped_column(BigInteger, unique=True)
    type: Mapped[str]
    created_at: Mapped[datetime]
    actor: Mapped[Document | None]
    project_id: Mapped[UUID | None]
    project: Mapped[str | None]
    tenant_id: Mapped[UUID | None]
    subject: Mapped[str]
    data: Mapped[Document]


class EventLogRow(Base):
    """Holds the last position that was given out, and the last that was pruned. The table has one row."""

    __tablename__ = "event_log"

    id: Mapped[bool] = mapped_column(primary_key=True)
    head: Mapped[int] = mapped_column(BigInteger)
    pruned_through: Mapped[int] = mapped_column(BigInteger)

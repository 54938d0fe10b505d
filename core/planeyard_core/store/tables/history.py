"""Events, their deliveries, and usage."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, Identity, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from planeyard_core.models.base import Document
from planeyard_core.models.usage import UsageCause, UsageState
from planeyard_core.models.webhook import DeliveryState
from planeyard_core.store.tables.base import Base, Id, Named, Position, unique_name

_WAITING = "next_attempt_at IS NOT NULL"


class EventRow(Base):
    __tablename__ = "events"
    __table_args__ = (
        Index(None, "project_id", "position"),
        Index(None, "tenant_id", "position"),
        Index("ix_events_unnumbered", "serial", postgresql_where=text("position IS NULL")),
    )

    id: Mapped[Id]
    # In the order of the writes, which need not be that of their commits.
    serial: Mapped[int] = mapped_column(BigInteger, Identity())
    # Given after the commit. See `store/event_log.py`.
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
    """There is one."""

    __tablename__ = "event_log"

    id: Mapped[bool] = mapped_column(primary_key=True)
    head: Mapped[int] = mapped_column(BigInteger)
    pruned_through: Mapped[int] = mapped_column(BigInteger)


class WebhookRow(Named):
    __tablename__ = "webhooks"
    __table_args__ = (unique_name("webhooks"),)

    url: Mapped[str]
    event_types: Mapped[list[str]]
    paused: Mapped[bool]
    # The newest first. The second signs too, until its time is up.
    sealed_secrets: Mapped[bytes]
    old_secret_until: Mapped[datetime | None]
    # Events up to this position have their deliveries.
    cursor: Mapped[int] = mapped_column(BigInteger)
    failing_since: Mapped[datetime | None]


class DeliveryRow(Base):
    __tablename__ = "deliveries"
    __table_args__ = (
        Index(None, "webhook_id", "position"),
        Index(None, "webhook_id", "next_attempt_at", postgresql_where=text(_WAITING)),
        Index("ix_deliveries_untried", "webhook_id", "position", postgresql_where=text(f"{_WAITING} AND failures = 0")),
    )

    id: Mapped[Id]
    position: Mapped[Position]
    webhook_id: Mapped[UUID] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    event_id: Mapped[UUID] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), index=True)
    state: Mapped[DeliveryState]
    created_at: Mapped[datetime]
    # Its creation, or its last redelivery.
    requested_at: Mapped[datetime]
    failures: Mapped[int] = mapped_column(default=0)
    attempts: Mapped[list[Document]] = mapped_column(default=list)
    next_attempt_at: Mapped[datetime | None]

    event: Mapped[EventRow] = relationship(lazy="joined", innerjoin=True)


class UsageSpanRow(Base):
    """A time in which a tenant's plan, state and size stayed the same. Written only under that tenant's lock."""

    __tablename__ = "usage_spans"
    __table_args__ = (
        Index("uq_usage_spans_open", "tenant_id", unique=True, postgresql_where=text("ended_at IS NULL")),
        Index("ix_usage_spans_unsettled", "tenant_id", postgresql_where=text("NOT settled")),
    )

    position: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True)
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"), index=True)
    plan_id: Mapped[UUID] = mapped_column(ForeignKey("plans.id"))
    state: Mapped[UsageState]
    cause: Mapped[UsageCause | None]
    # Until it is, the state and the cause are what the time counts as if no evidence shows that the tenant served.
    settled: Mapped[bool] = mapped_column(default=True)
    # They count only while it is ready.
    replicas: Mapped[int] = mapped_column(default=0)
    storage_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    started_at: Mapped[datetime]
    ended_at: Mapped[datetime | None] = mapped_column(index=True)

from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, Identity, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base
from planeyard_core.usage.schemas import UsageCause, UsageState


class UsageSpanRow(Base):
    """Records a time in which a tenant's plan, state and size stayed the same.

    It is written only under the lock of the tenant's control plane.
    """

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
    # Until the span is settled, its state and cause say what the time counts as if the tenant is not seen to serve.
    settled: Mapped[bool] = mapped_column(default=True)
    # Replicas count only while the tenant is ready.
    replicas: Mapped[int] = mapped_column(default=0)
    storage_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    started_at: Mapped[datetime]
    ended_at: Mapped[datetime | None] = mapped_column(index=True)


class FormerOwnerRow(Base):
    """Records a time in which a tenant was another project's, and what that project called it."""

    __tablename__ = "former_owners"

    # This is drawn from the tenants' sequence, so that usage can be paged over both tables.
    position: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"), index=True)
    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"), index=True)
    tenant_name: Mapped[str]
    tenant_external_id: Mapped[str | None]
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime]


class UsageDayRow(Base):
    """Holds one day's totals over all tenants. See `days.py`."""

    __tablename__ = "usage_days"

    start: Mapped[datetime] = mapped_column(primary_key=True)
    total: Mapped[Document]
    stored_at: Mapped[datetime]
    # The day is over and all of it is settled, so it is not summed again.
    is_closed: Mapped[bool]

"""Customers and their keys."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role
from planeyard_core.store.tables.base import Base, Id, Named, Position, unique_name


class ProjectRow(Named):
    """Outlives its project, since usage points at it."""

    __tablename__ = "projects"
    __table_args__ = (unique_name("projects"),)

    external_id: Mapped[str | None] = mapped_column(index=True)
    quota: Mapped[Document]
    private_plans: Mapped[list[str]]


class ApiKeyRow(Base):
    __tablename__ = "api_keys"

    id: Mapped[Id]
    position: Mapped[Position]
    name: Mapped[str]
    digest: Mapped[bytes] = mapped_column(unique=True)
    role: Mapped[Role]
    project_id: Mapped[UUID | None] = mapped_column(ForeignKey("projects.id"), index=True)
    requests_per_minute: Mapped[int]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    # Its row is kept for good, or the next adoption of the same key would bring it back to life.
    is_adopted: Mapped[bool] = mapped_column(default=False)

    project: Mapped[ProjectRow | None] = relationship(lazy="joined")


class RequestRateRow(Base):
    """Unlogged, so that a request that only reads waits for no disk. A crash forgets the last minute."""

    __tablename__ = "request_rates"
    __table_args__ = {"prefixes": ["UNLOGGED"]}  # noqa: RUF012

    api_key_id: Mapped[UUID] = mapped_column(primary_key=True)
    # When the key will have its whole allowance again.
    spent_until: Mapped[datetime]


class SessionRow(Base):
    __tablename__ = "sessions"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    api_key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"), index=True)
    expires_at: Mapped[datetime]


class ReplayRow(Base):
    __tablename__ = "idempotency_keys"

    api_key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    sealed_digest: Mapped[bytes]
    sealed_answer: Mapped[bytes | None]
    created_at: Mapped[datetime] = mapped_column(index=True)

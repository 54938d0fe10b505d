from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from planeyard_core.models.requests import Role
from planeyard_core.platform.tables import Base, Id, Position, sealed
from planeyard_core.platform.vault import Purpose
from planeyard_core.projects.tables import ProjectRow

DRAFT = Purpose("draft", TypeAdapter(str))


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
    # This is the key that made it, if one did.
    issuer_id: Mapped[UUID | None]
    # An adopted key's row is kept for good, or adopting the same key again would undo its revocation.
    is_adopted: Mapped[bool] = mapped_column(default=False)

    project: Mapped[ProjectRow | None] = relationship(lazy="joined")


class RequestRateRow(Base):
    """Holds a key's rate limit. The table is unlogged, so a read waits for no disk. A crash forgets the last minute."""

    __tablename__ = "request_rates"
    __table_args__ = {"prefixes": ["UNLOGGED"]}  # noqa: RUF012

    api_key_id: Mapped[UUID] = mapped_column(primary_key=True)
    # At this time the key has its whole allowance again.
    spent_until: Mapped[datetime]


class SessionRow(Base):
    __tablename__ = "sessions"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    api_key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"), index=True)
    expires_at: Mapped[datetime]


class DraftRow(Base):
    """Holds a form that was sent without a session, from the sign-in until the browser has come back to it."""

    __tablename__ = "drafts"

    id: Mapped[Id]
    api_key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"), index=True)
    sealed_form: Mapped[bytes] = sealed(DRAFT)
    expires_at: Mapped[datetime]

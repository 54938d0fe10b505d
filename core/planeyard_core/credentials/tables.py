from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.credentials.schemas import CredentialRole
from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base, Id, Position, sealed
from planeyard_core.platform.vault import Purpose

JOIN_SECRET = Purpose("join-secret", TypeAdapter(str))


class GrantRow(Base):
    """Holds a credential or a join token, which works while a worker has it bound inside the tenant."""

    __tablename__ = "grants"
    __table_args__ = (Index(None, "tenant_id", "position"),)
    __mapper_args__ = {"polymorphic_on": "kind", "with_polymorphic": "*"}  # noqa: RUF012

    id: Mapped[Id]
    position: Mapped[Position]
    kind: Mapped[str]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"))
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]
    # This says who holds it. The key that issued it is not referred to, since its row can be pruned first.
    name: Mapped[str | None]
    key_id: Mapped[UUID | None] = mapped_column(index=True)
    key_name: Mapped[str | None]
    is_from_old_ca: Mapped[bool] = mapped_column(default=False, server_default="false")
    # The worker needs this to bind a join token, and erases it afterwards.
    sealed_secret: Mapped[bytes | None] = sealed(JOIN_SECRET)
    # This is the actor of the creation's event, which is written only once the grant works.
    requested_by: Mapped[Document | None]
    bound_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    unbound_at: Mapped[datetime | None]


class CredentialRow(GrantRow):
    """Describes a kubeconfig. Its private key is not stored: only the caller has it."""

    __mapper_args__ = {"polymorphic_identity": "credential"}  # noqa: RUF012

    role: Mapped[CredentialRole] = mapped_column(nullable=True)


class JoinTokenRow(GrantRow):
    __mapper_args__ = {"polymorphic_identity": "join-token"}  # noqa: RUF012

    token_id: Mapped[str] = mapped_column(nullable=True)

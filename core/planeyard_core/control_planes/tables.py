from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.pki.identity import Identity, Leaves
from planeyard_core.platform.tables import Base, TenantKey, sealed
from planeyard_core.platform.vault import Purpose

IDENTITY = Purpose("identity", TypeAdapter(Identity))
LEAVES = Purpose("leaves", TypeAdapter(Leaves))


class TenantKeysRow(Base):
    """Erased with the tenant's data."""

    __tablename__ = "tenant_keys"

    tenant_id: Mapped[TenantKey]
    sealed_identity: Mapped[bytes] = sealed(IDENTITY)
    sealed_leaves: Mapped[bytes | None] = sealed(LEAVES)


class ReservationRow(Base):
    """Something that only one tenant can have: a node port, a hostname, or an address and port."""

    __tablename__ = "reservations"

    cluster_id: Mapped[UUID] = mapped_column(ForeignKey("clusters.id"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str] = mapped_column(primary_key=True)
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"), index=True)
    # Its tenant is deleted. It is kept for the case that the tenant comes back, until another asks for it.
    yields: Mapped[bool] = mapped_column(default=False)

from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.platform.tables import Base, Id
from planeyard_core.workflows.schemas import Stage


class TransferRow(Base):
    """Written only under its tenant's lock. It has ended once the tenant no longer names it."""

    __tablename__ = "transfers"

    id: Mapped[Id]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"), index=True)
    # None for a move.
    backup_id: Mapped[UUID | None] = mapped_column(ForeignKey("backups.id"), index=True)
    source_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"))
    target_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"))
    # The caller's `spec.dataStore` before, which a failure puts back.
    chosen_before: Mapped[str | None]
    accept_client_restart: Mapped[bool]
    copy_seconds: Mapped[int | None]
    stage: Mapped[Stage]
    stage_since: Mapped[datetime]
    # The highest that the tenant's clients may have seen.
    revision: Mapped[int] = mapped_column(BigInteger, default=0)
    # Of what was copied.
    digest: Mapped[str | None]
    # It failed after the switch and could not go back, so the old storage stays until the tenant runs again.
    keeps_source: Mapped[bool] = mapped_column(default=False)
    # The old storage may have writes that are nowhere else, so it stays until the tenant is erased.
    source_is_unique: Mapped[bool] = mapped_column(default=False)
    # All that the old storage holds is known to be elsewhere too, so it can be erased.
    source_is_saved: Mapped[bool] = mapped_column(default=False)


class SpareStorageRow(Base):
    """Storage that a tenant has left, or that is being filled for it. The row stays, so that no name is reused."""

    __tablename__ = "spare_storages"
    __table_args__ = (
        Index("ix_spare_storages_name", text("lower(name)")),
        Index("ix_spare_storages_login", text("lower(login)")),
    )

    id: Mapped[Id]
    transfer_id: Mapped[UUID] = mapped_column(ForeignKey("transfers.id"), index=True)
    datastore_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"), index=True)
    name: Mapped[str]
    login: Mapped[str]
    # The tenant was on it when the transfer began.
    is_source: Mapped[bool]
    erased_at: Mapped[datetime | None]

from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from planeyard_core.backups.schemas import BackupState, Original
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform.tables import Base, Id, Position, sealed
from planeyard_core.platform.vault import Purpose
from planeyard_core.tenants.tables import TenantRow

ORIGINAL = Purpose("original", TypeAdapter(Original))
BACKUP_KEY = Purpose("backup-key", TypeAdapter(str))


class BackupRow(Base):
    """Describes a backup, which can outlive its tenant. It is written only under the control plane's lock."""

    __tablename__ = "backups"
    __table_args__ = (Index(None, "tenant_id", "position"), Index(None, "state"))

    id: Mapped[Id]
    position: Mapped[Position]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"))
    operation_id: Mapped[UUID] = mapped_column(ForeignKey("operations.id"), index=True)
    # This is the tenant's plan at the time, which the backup's usage counts under.
    plan_id: Mapped[UUID | None] = mapped_column(ForeignKey("plans.id"))
    # This is set if the backup is of the storage that a restore has replaced.
    inactive_storage_id: Mapped[UUID | None]
    state: Mapped[BackupState]
    scheduled: Mapped[bool]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]
    # These are the installation's `backup_url` at the time, and the file's path under it.
    location_url: Mapped[str]
    path: Mapped[str | None]
    taken_at: Mapped[datetime | None]
    version: Mapped[str | None]
    objects: Mapped[int | None]
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)
    sha256: Mapped[str | None]
    master_key_id: Mapped[str | None]
    sealed_original: Mapped[bytes | None] = sealed(ORIGINAL)
    deleted_at: Mapped[datetime | None]

    tenant: Mapped[TenantRow] = relationship(lazy="selectin")
    operation: Mapped[OperationRow] = relationship(lazy="joined", innerjoin=True)

from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base, Id
from planeyard_core.workflows.schemas import Stage, WorkflowKind


class WorkflowRow(Base):
    """Says how far a workflow has got. It has ended once its control plane no longer names it.

    All rows of this file are written only under that control plane's lock.
    """

    __tablename__ = "workflows"

    id: Mapped[Id]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"), index=True)
    kind: Mapped[WorkflowKind]
    stage: Mapped[Stage]
    stage_since: Mapped[datetime]


class TransferRow(Base):
    """Holds what a move, a restore or a clone needs beside its workflow's row."""

    __tablename__ = "transfers"

    id: Mapped[UUID] = mapped_column(ForeignKey("workflows.id"), primary_key=True)
    # A move has no backup.
    backup_id: Mapped[UUID | None] = mapped_column(ForeignKey("backups.id"), index=True)
    source_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"))
    target_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"))
    # These are the overrides that the new storage gets.
    overrides: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")
    # This is what the caller's `spec.dataStore` was before. A failure puts it back.
    chosen_before: Mapped[str | None]
    accept_client_restart: Mapped[bool]
    copy_seconds: Mapped[int | None]
    # This is the highest revision that the tenant's clients may have seen.
    revision: Mapped[int] = mapped_column(BigInteger, default=0)
    # This is the digest of what was copied.
    digest: Mapped[str | None]
    # If true, it failed after the switch and could not go back, so the old storage stays until the tenant runs again.
    keeps_source: Mapped[bool] = mapped_column(default=False)
    # If true, the old storage may have writes that are nowhere else, so it stays until the tenant is erased.
    source_is_unique: Mapped[bool] = mapped_column(default=False)
    # If true, all that the old storage holds is known to be elsewhere too, so it can be erased.
    source_is_saved: Mapped[bool] = mapped_column(default=False)

    workflow: Mapped[WorkflowRow] = relationship()


class RelocationRow(Base):
    """Describes the side of a relocation that the control plane's row does not.

    That is the cluster which it is leaving, or, once it has gone back, the one that it was to go to.
    """

    __tablename__ = "relocations"
    __table_args__ = (Index("ix_relocations_other_login", text("lower(other_login)")),)

    id: Mapped[UUID] = mapped_column(ForeignKey("workflows.id"), primary_key=True)
    other_cluster_id: Mapped[UUID] = mapped_column(ForeignKey("clusters.id"), index=True)
    # These are the columns of the control plane that belong to that cluster.
    other_settings: Mapped[Document]
    # Each side has a login of its own to the same storage, so that one can be ended. A shared login cannot.
    datastore_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"))
    overrides: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")
    other_login: Mapped[str | None]
    login_ended_at: Mapped[datetime | None]
    # If true, clients dial the same host as before, and may remember its old address for a while.
    keeps_host: Mapped[bool]
    # This is when the control plane's namespace was found gone from that cluster.
    cleared_at: Mapped[datetime | None]

    workflow: Mapped[WorkflowRow] = relationship(lazy="joined", innerjoin=True)
    other_cluster: Mapped[ClusterRow] = relationship(lazy="joined", innerjoin=True)


class InactiveStorageRow(Base):
    """Names storage that a tenant has left, or that is being filled for it. The row stays, so no name is reused."""

    __tablename__ = "inactive_storages"
    __table_args__ = (
        Index("ix_inactive_storages_name", text("lower(name)")),
        Index("ix_inactive_storages_login", text("lower(login)")),
    )

    id: Mapped[Id]
    transfer_id: Mapped[UUID] = mapped_column(ForeignKey("transfers.id"), index=True)
    datastore_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"), index=True)
    name: Mapped[str]
    login: Mapped[str]
    overrides: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")
    # This is true of the storage that the control plane was on when the transfer began.
    is_source: Mapped[bool]
    erased_at: Mapped[datetime | None]

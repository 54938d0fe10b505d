from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base, Id, Position, sealed, unique_name
from planeyard_core.platform.vault import Purpose
from planeyard_core.tenants.schemas import ManagedBy

DATASTORE_ACCESS = Purpose("datastore-access", TypeAdapter(StoreAccess))
DATASTORE_SPEC = Purpose("datastore-spec", TypeAdapter(Document))


class DataStoreRow(Base):
    """Describes a datastore. The row outlives it, without the credentials, since erased control planes point at it."""

    __tablename__ = "datastores"
    __table_args__ = (unique_name("datastores"),)

    id: Mapped[Id]
    position: Mapped[Position]
    name: Mapped[str]
    managed_by: Mapped[ManagedBy]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    generation: Mapped[int]
    # This has no inline credentials. It is empty for a resource that has never been valid.
    spec: Mapped[Document]
    sealed_spec: Mapped[bytes | None] = sealed(DATASTORE_SPEC)
    # This is true while its resource is being deleted.
    leaving: Mapped[bool] = mapped_column(default=False)
    tenants: Mapped[int] = mapped_column(default=0)

    # These are the last settings that a worker could connect with. Control planes are given no others.
    sealed_access: Mapped[bytes | None] = sealed(DATASTORE_ACCESS)
    # This is when a worker last made a tenant's storage and login on it, to try them.
    tried_at: Mapped[datetime | None]
    trial_fault: Mapped[str | None]
    lacks_watch_progress: Mapped[bool] = mapped_column(default=False, server_default="false")
    # These say why even those settings do not work now.
    fault_reason: Mapped[str | None]
    fault_message: Mapped[str | None]
    ready: Mapped[bool] = mapped_column(default=False)
    conditions: Mapped[list[Document]] = mapped_column(default=list)
    observed_generation: Mapped[int] = mapped_column(default=0)
    checked_at: Mapped[datetime | None]
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)
    # These say how much its data takes on the server with all old versions, and how much it may take.
    used_bytes: Mapped[int | None] = mapped_column(BigInteger)
    limit_bytes: Mapped[int | None] = mapped_column(BigInteger)
    # This is the least that it has taken since it was last compacted early, so no compaction would free that part.
    compacted_bytes: Mapped[int | None] = mapped_column(BigInteger)
    # This is etcd's revision at `marked_at`. One interval later, etcd is compacted up to it.
    marked_revision: Mapped[int | None] = mapped_column(BigInteger)
    marked_at: Mapped[datetime | None]
    # This is the highest revision ever seen. It does not fall when an etcd is rebuilt.
    highest_revision: Mapped[int] = mapped_column(BigInteger, default=0)
    deleted_at: Mapped[datetime | None]


class PathRow(Base):
    """Says whether the pods of one management cluster can reach one datastore, and under which rules of a policy."""

    __tablename__ = "datastore_paths"
    __table_args__ = (UniqueConstraint("cluster_id", "datastore_id"),)

    id: Mapped[Id]
    cluster_id: Mapped[UUID] = mapped_column(ForeignKey("clusters.id"))
    datastore_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id", ondelete="CASCADE"), index=True)
    # These lead to the endpoints that control planes are given.
    egress: Mapped[list[Document] | None]
    # The rest is about the endpoints of this generation of the datastore's spec, which may not be in force yet.
    tried_generation: Mapped[int] = mapped_column(default=0)
    tried_egress: Mapped[list[Document] | None]
    fault_reason: Mapped[str | None]
    fault_message: Mapped[str | None]


class StorageSizesRow(Base):
    """Holds the sizes of the tenants on an etcd at one revision, from which its history gives the later ones.

    It is only a shortcut: without it, the tenants are read in full again.
    """

    __tablename__ = "storage_sizes"

    datastore_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id", ondelete="CASCADE"), primary_key=True)
    revision: Mapped[int] = mapped_column(BigInteger)
    # This maps the name of each storage to its bytes.
    sizes: Mapped[Document]
    # This is what all of etcd's data took then, which shows how much history has been added since.
    used_bytes: Mapped[int] = mapped_column(BigInteger)
    started_at: Mapped[datetime]

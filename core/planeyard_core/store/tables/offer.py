"""What an installation has to offer."""

from datetime import datetime

from sqlalchemy import BigInteger, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.models.spec.security import PodSecurity
from planeyard_core.models.tenant import ManagedBy
from planeyard_core.store.tables.base import Base, Id, Named, Position, UniqueText, unique_name


class PlanRow(Named):
    """Outlives its plan, since usage points at it."""

    __tablename__ = "plans"
    __table_args__ = (
        unique_name("plans"),
        Index("uq_plans_default", "is_default", unique=True, postgresql_where=text("is_default")),
    )

    description: Mapped[str | None]
    is_default: Mapped[bool]
    is_private: Mapped[bool]
    member_fields: Mapped[list[str]]
    min_replicas: Mapped[int]
    max_replicas: Mapped[int]
    spec: Mapped[Document]
    egress_cidrs: Mapped[list[str]]
    sealed_files: Mapped[bytes | None]
    pod_security: Mapped[PodSecurity]
    data_stores: Mapped[list[str]]
    storage_quota: Mapped[str | None]
    backup_schedule: Mapped[Document | None]


class ClusterRow(Base):
    __tablename__ = "clusters"

    id: Mapped[Id]
    name: Mapped[UniqueText]
    service_type: Mapped[str]
    node_port_address: Mapped[str | None]
    first_node_port: Mapped[int]
    last_node_port: Mapped[int]
    backup_url: Mapped[str | None]
    # The catalog that was seeded last, which the next one is compared with.
    sealed_catalog: Mapped[bytes | None]
    # Of its namespace kube-system, when a process first saw it. A cluster that has another one is not used.
    uid: Mapped[str | None]

    # What a dispatcher saw.
    checked_at: Mapped[datetime | None]
    version: Mapped[str | None]
    nodes: Mapped[int] = mapped_column(default=0)
    ready_nodes: Mapped[int] = mapped_column(default=0)
    fault_reason: Mapped[str | None]
    fault_message: Mapped[str | None]


class DataStoreRow(Base):
    """Outlives its datastore, without the credentials, since erased tenants point at it."""

    __tablename__ = "datastores"
    __table_args__ = (unique_name("datastores"),)

    id: Mapped[Id]
    position: Mapped[Position]
    name: Mapped[str]
    managed_by: Mapped[ManagedBy]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    generation: Mapped[int]
    # Without inline credentials. Empty for a resource that has never been valid.
    spec: Mapped[Document]
    sealed_spec: Mapped[bytes | None]
    # Its resource is being deleted.
    leaving: Mapped[bool] = mapped_column(default=False)
    tenants: Mapped[int] = mapped_column(default=0)

    # The last settings that a worker could connect with. Tenants are given no others.
    sealed_access: Mapped[bytes | None]
    # Why even those do not work now.
    fault_reason: Mapped[str | None]
    fault_message: Mapped[str | None]
    ready: Mapped[bool] = mapped_column(default=False)
    conditions: Mapped[list[Document]] = mapped_column(default=list)
    observed_generation: Mapped[int] = mapped_column(default=0)
    checked_at: Mapped[datetime | None]
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)
    # What its data takes on the server with all old versions, and what it may take.
    used_bytes: Mapped[int | None] = mapped_column(BigInteger)
    limit_bytes: Mapped[int | None] = mapped_column(BigInteger)
    # The least that it has taken since it was last compacted early, which no compaction would free.
    compacted_bytes: Mapped[int | None] = mapped_column(BigInteger)
    # etcd's revision at a moment, which is what it is compacted to one interval later.
    marked_revision: Mapped[int | None] = mapped_column(BigInteger)
    marked_at: Mapped[datetime | None]
    # It does not fall when an etcd is rebuilt.
    highest_revision: Mapped[int] = mapped_column(BigInteger, default=0)
    deleted_at: Mapped[datetime | None]


class VersionRow(Base):
    __tablename__ = "versions"

    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[Position]
    created_at: Mapped[datetime]
    revision: Mapped[int] = mapped_column(default=1)
    # Only those that an admin chose.
    images: Mapped[Document]

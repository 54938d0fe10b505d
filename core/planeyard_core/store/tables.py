"""The schema. A change here needs a migration, and a test compares the two."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, DateTime, Enum, ForeignKey, Identity, Index, MetaData, Text, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from planeyard_core.models.backup import BackupState
from planeyard_core.models.base import Document
from planeyard_core.models.credential import CredentialRole
from planeyard_core.models.operation import OperationKind, OperationState
from planeyard_core.models.spec.security import PodSecurity
from planeyard_core.models.tenant import ManagedBy, Phase
from planeyard_core.models.transfer import Inheritance, Stage

Id = Annotated[UUID, mapped_column(primary_key=True, default=uuid4)]
UniqueText = Annotated[str, mapped_column(unique=True)]
# Pages are cut by this number, which unlike a time is never shared by two rows.
Position = Annotated[int, mapped_column(BigInteger, Identity(), unique=True)]
TenantKey = Annotated[UUID, mapped_column(ForeignKey("tenants.id"), primary_key=True)]

TENANT_NAME_INDEX = "uq_tenants_name"
DATASTORE_NAME_INDEX = "uq_datastores_name"
STORAGE_NAME_INDEX = "uq_tenants_storage_name"
STORAGE_USER_INDEX = "uq_tenants_storage_user"
_LIVING = "deleted_at IS NULL"


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        datetime: DateTime(timezone=True),
        Document: JSONB(none_as_null=True),
        list[str]: JSONB,
        list[Document]: JSONB,
        StrEnum: Enum(
            StrEnum, native_enum=False, length=32, values_callable=lambda members: [m.value for m in members]
        ),
    }


class ProjectRow(Base):
    __tablename__ = "projects"

    id: Mapped[Id]
    name: Mapped[UniqueText]


class PlanRow(Base):
    __tablename__ = "plans"
    __table_args__ = (Index("uq_plans_default", "is_default", unique=True, postgresql_where=text("is_default")),)

    id: Mapped[Id]
    name: Mapped[UniqueText]
    is_default: Mapped[bool]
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
    first_node_port: Mapped[int]
    last_node_port: Mapped[int]
    backup_url: Mapped[str | None]


class DataStoreRow(Base):
    """Outlives its datastore, without the credentials, since erased tenants point at it."""

    __tablename__ = "datastores"
    __table_args__ = (Index(DATASTORE_NAME_INDEX, "name", unique=True, postgresql_where=text(_LIVING)),)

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


class ApiKeyRow(Base):
    __tablename__ = "api_keys"

    id: Mapped[Id]
    name: Mapped[UniqueText]
    digest: Mapped[bytes] = mapped_column(unique=True)
    created_at: Mapped[datetime]


class TenantRow(Base):
    """Outlives its tenant, so that names are never reused and late creations can be swept."""

    __tablename__ = "tenants"
    __table_args__ = (
        Index(
            TENANT_NAME_INDEX,
            "name",
            "project_id",
            unique=True,
            postgresql_where=text(f"{_LIVING} AND managed_by = 'api'"),
        ),
        Index(None, "project_id", "position"),
        Index(None, "phase", "position"),
        Index(None, "labels", postgresql_using="gin"),
        Index(
            "uq_tenants_resource",
            "cluster_id",
            "namespace",
            "resource_name",
            unique=True,
            postgresql_where=text(_LIVING),
        ),
        # Across all stores and without case: two stores may be one server, and a server may ignore case.
        Index(STORAGE_NAME_INDEX, text("lower(storage_name)"), unique=True),
        Index(STORAGE_USER_INDEX, text("lower(storage_user)"), unique=True),
        Index(None, "datastore_id", "measure_at"),
        Index("ix_tenants_left_behind", "datastore_id", postgresql_where=text("storage_left_behind")),
    )

    id: Mapped[Id]
    position: Mapped[Position]
    name: Mapped[str]
    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    plan_id: Mapped[UUID] = mapped_column(ForeignKey("plans.id"))
    cluster_id: Mapped[UUID] = mapped_column(ForeignKey("clusters.id"))
    datastore_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"))
    managed_by: Mapped[ManagedBy]
    created_at: Mapped[datetime]
    # A resource applied with kubectl has a row before it has a valid spec.
    admitted_at: Mapped[datetime | None]

    # What the caller chose.
    external_id: Mapped[str | None] = mapped_column(index=True)
    labels: Mapped[Document]
    deletion_protection: Mapped[bool]
    spec: Mapped[Document]
    sealed_files: Mapped[bytes | None]
    pod_security: Mapped[PodSecurity | None]
    storage_quota: Mapped[str | None]
    backup_schedule: Mapped[Document | None]
    asleep: Mapped[bool] = mapped_column(default=False)
    # The reason, which may be empty.
    suspension: Mapped[str | None]
    rotation: Mapped[int] = mapped_column(default=0)
    force_deletion: Mapped[bool] = mapped_column(default=False)
    generation: Mapped[int]
    revision: Mapped[int]
    updated_at: Mapped[datetime]

    # What was chosen for the caller.
    plan_spec: Mapped[Document]
    plan_egress_cidrs: Mapped[list[str]]
    sealed_plan_files: Mapped[bytes | None]
    plan_pod_security: Mapped[PodSecurity]
    defaults: Mapped[Document]
    images: Mapped[Document]
    plan_storage_quota: Mapped[str | None]
    plan_backup_schedule: Mapped[Document | None]
    node_ports: Mapped[Document]
    render_revision: Mapped[int]
    namespace: Mapped[str]
    resource_name: Mapped[str]
    storage_name: Mapped[str]
    storage_user: Mapped[str]
    # The one under way. Until it ends, only a deletion can start another operation.
    transfer_id: Mapped[UUID | None] = mapped_column(index=True)
    inheritance: Mapped[Inheritance | None]
    scheduled_backup_at: Mapped[datetime | None]

    # What the workers saw.
    phase: Mapped[Phase]
    conditions: Mapped[list[Document]] = mapped_column(default=list)
    certificates: Mapped[list[Document]] = mapped_column(default=list)
    endpoint: Mapped[str | None]
    service_address: Mapped[str | None]
    service_url: Mapped[str | None]
    load_balancer_address: Mapped[str | None]
    served_node_ports: Mapped[Document] = mapped_column(default=dict)
    # The count that the resource was last seen to have, which tells `kubectl scale` from our own change.
    resource_replicas: Mapped[int | None]
    running_version: Mapped[str | None]
    replicas: Mapped[int] = mapped_column(default=0)
    ready_replicas: Mapped[int] = mapped_column(default=0)
    nodes: Mapped[int] = mapped_column(default=0)
    ready_nodes: Mapped[int] = mapped_column(default=0)
    # Of our objects inside it, when they last needed no repair.
    inside_fingerprint: Mapped[str | None]
    # Whether what has these names in the datastore is ours. Names that a caller chose are looked up first.
    owns_storage: Mapped[bool] = mapped_column(default=False)
    storage_bytes: Mapped[int | None] = mapped_column(BigInteger)
    storage_measured_at: Mapped[datetime | None]
    measure_at: Mapped[datetime | None]
    storage_left_behind: Mapped[bool] = mapped_column(default=False)
    writes_blocked: Mapped[bool] = mapped_column(default=False)
    storage_ready_at: Mapped[datetime | None]
    first_ready_at: Mapped[datetime | None]
    # Set while the data of a deleted resource is kept.
    retained_until: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]

    project: Mapped[ProjectRow] = relationship(lazy="joined", innerjoin=True)
    plan: Mapped[PlanRow] = relationship(lazy="joined", innerjoin=True)
    cluster: Mapped[ClusterRow] = relationship(lazy="joined", innerjoin=True)
    datastore: Mapped[DataStoreRow] = relationship(lazy="joined", innerjoin=True)


class TenantKeysRow(Base):
    """Erased with the tenant."""

    __tablename__ = "tenant_keys"

    tenant_id: Mapped[TenantKey]
    sealed_identity: Mapped[bytes]
    sealed_leaves: Mapped[bytes | None]


class ReservationRow(Base):
    """Something that only one tenant can have: a node port, a hostname, or an address and port."""

    __tablename__ = "reservations"

    cluster_id: Mapped[UUID] = mapped_column(ForeignKey("clusters.id"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str] = mapped_column(primary_key=True)
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"), index=True)


class WorkKind(StrEnum):
    TENANT = "tenant"
    DATASTORE = "datastore"
    BACKUP = "backup"
    TRANSFER = "transfer"


class WorkRow(Base):
    """See `work.py`. Kept apart from its subject, since every pass writes it."""

    __tablename__ = "work"

    subject_id: Mapped[UUID] = mapped_column(primary_key=True)
    kind: Mapped[WorkKind]
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    patrol_at: Mapped[datetime | None] = mapped_column(index=True)
    hinted_until: Mapped[datetime | None] = mapped_column(index=True)
    lease_until: Mapped[datetime | None] = mapped_column(index=True)
    lease_epoch: Mapped[int] = mapped_column(BigInteger, default=0)
    attempts: Mapped[int] = mapped_column(default=0)


class OperationRow(Base):
    __tablename__ = "operations"
    __table_args__ = (Index("uq_operations_generation", "tenant_id", "generation", unique=True),)

    id: Mapped[Id]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"))
    # None for a backup, which runs beside the tenant's other operations.
    generation: Mapped[int | None]
    kind: Mapped[OperationKind]
    state: Mapped[OperationState]
    stage: Mapped[str]
    error_reason: Mapped[str | None]
    error_message: Mapped[str | None]
    warnings: Mapped[list[str]] = mapped_column(default=list)
    created_at: Mapped[datetime]
    deadline_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class BackupRow(Base):
    """Outlives its tenant. Written only under that tenant's lock."""

    __tablename__ = "backups"
    __table_args__ = (Index(None, "tenant_id", "position"), Index(None, "state"))

    id: Mapped[Id]
    position: Mapped[Position]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"))
    operation_id: Mapped[UUID] = mapped_column(ForeignKey("operations.id"))
    state: Mapped[BackupState]
    scheduled: Mapped[bool]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]
    # The installation's `backup_url` at the time, and the file under it.
    shelf_url: Mapped[str]
    path: Mapped[str | None]
    taken_at: Mapped[datetime | None]
    version: Mapped[str | None]
    objects: Mapped[int | None]
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)
    sha256: Mapped[str | None]
    master_key_id: Mapped[str | None]
    sealed_original: Mapped[bytes | None]
    deleted_at: Mapped[datetime | None]

    tenant: Mapped[TenantRow] = relationship(lazy="selectin")
    operation: Mapped[OperationRow] = relationship(lazy="joined", innerjoin=True)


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


class GrantRow(Base):
    """A way into a tenant, which works while a worker has it bound there."""

    __tablename__ = "grants"
    __table_args__ = (Index(None, "tenant_id", "position"),)
    __mapper_args__ = {"polymorphic_on": "kind", "with_polymorphic": "*"}  # noqa: RUF012

    id: Mapped[Id]
    position: Mapped[Position]
    kind: Mapped[str]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id"))
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]
    # For the worker, and erased once it has been used.
    sealed_secret: Mapped[bytes | None]
    bound_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    unbound_at: Mapped[datetime | None]


class CredentialRow(GrantRow):
    """The private key is not here: only the caller has it."""

    __mapper_args__ = {"polymorphic_identity": "credential"}  # noqa: RUF012

    role: Mapped[CredentialRole] = mapped_column(nullable=True)


class JoinTokenRow(GrantRow):
    __mapper_args__ = {"polymorphic_identity": "join-token"}  # noqa: RUF012

    token_id: Mapped[str] = mapped_column(nullable=True)


class ReplayRow(Base):
    __tablename__ = "idempotency_keys"

    api_key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    sealed_digest: Mapped[bytes]
    sealed_answer: Mapped[bytes | None]
    created_at: Mapped[datetime] = mapped_column(index=True)

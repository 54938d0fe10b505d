from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.base import Document
from planeyard_core.plans.tables import PLAN_FILES, PlanRow
from planeyard_core.platform.tables import LIVING, Base, Id, Position, sealed
from planeyard_core.platform.vault import Purpose
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec.files import Files
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.schemas import ManagedBy

TENANT_NAME_INDEX = "uq_tenants_name"
STORAGE_NAME_INDEX = "uq_tenants_storage_name"
STORAGE_USER_INDEX = "uq_tenants_storage_user"

FILES = Purpose("files", TypeAdapter(Files))


class TenantRow(Base):
    """Outlives its tenant, so that names are never reused and late creations can be swept."""

    __tablename__ = "tenants"
    __table_args__ = (
        Index(
            TENANT_NAME_INDEX,
            "name",
            "project_id",
            unique=True,
            postgresql_where=text(f"{LIVING} AND managed_by = 'api'"),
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
            postgresql_where=text(LIVING),
        ),
        # Across all stores and without case: two stores may be one server, and a server may ignore case.
        Index(STORAGE_NAME_INDEX, text("lower(storage_name)"), unique=True),
        Index(STORAGE_USER_INDEX, text("lower(storage_user)"), unique=True),
        Index(None, "datastore_id", "measure_at"),
        Index("ix_tenants_kept", "position", postgresql_where=text("deleted_at IS NOT NULL AND erased_at IS NULL")),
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
    sealed_files: Mapped[bytes | None] = sealed(FILES)
    pod_security: Mapped[PodSecurity | None]
    storage_quota: Mapped[str | None]
    backup_schedule: Mapped[Document | None]
    asleep: Mapped[bool] = mapped_column(default=False)
    # The reason, which may be empty.
    suspension: Mapped[str | None]
    rotation: Mapped[int] = mapped_column(default=0)
    force_deletion: Mapped[bool] = mapped_column(default=False)
    # Its data is to be erased, or has been. Until this is set, a deleted tenant can be brought back.
    purging: Mapped[bool] = mapped_column(default=False)
    generation: Mapped[int]
    revision: Mapped[int]
    updated_at: Mapped[datetime]

    # What was chosen for the caller.
    plan_spec: Mapped[Document]
    plan_egress_cidrs: Mapped[list[str]]
    sealed_plan_files: Mapped[bytes | None] = sealed(PLAN_FILES)
    plan_pod_security: Mapped[PodSecurity]
    defaults: Mapped[Document]
    images: Mapped[Document]
    plan_storage_quota: Mapped[str | None]
    plan_backup_schedule: Mapped[Document | None]
    node_ports: Mapped[Document]
    # As in the effective spec, for the project's quota.
    wanted_replicas: Mapped[int] = mapped_column(default=0)
    render_revision: Mapped[int]
    namespace: Mapped[str]
    resource_name: Mapped[str]
    # Of a resource applied with kubectl. Another resource of the same name is another tenant.
    resource_uid: Mapped[str | None]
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
    first_expiry: Mapped[datetime | None] = mapped_column(index=True)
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
    # Set for good once its API server has refused the kubelet's probes.
    probes_blocked: Mapped[bool] = mapped_column(default=False)
    # Set while its datastore refuses its writes, because they endanger the other tenants there.
    held_until: Mapped[datetime | None]
    # When a worker last asked whether it serves, and the answer.
    observed_at: Mapped[datetime | None]
    is_serving: Mapped[bool] = mapped_column(default=False)
    storage_ready_at: Mapped[datetime | None]
    first_ready_at: Mapped[datetime | None]
    # From then on callers get 404, and its name and its reservations are free.
    deleted_at: Mapped[datetime | None]
    # Set while the data of a deleted tenant is kept.
    retained_until: Mapped[datetime | None]
    erased_at: Mapped[datetime | None]

    project: Mapped[ProjectRow] = relationship(lazy="joined", innerjoin=True)
    plan: Mapped[PlanRow] = relationship(lazy="joined", innerjoin=True)
    cluster: Mapped[ClusterRow] = relationship(lazy="joined", innerjoin=True)
    datastore: Mapped[DataStoreRow] = relationship(lazy="joined", innerjoin=True)

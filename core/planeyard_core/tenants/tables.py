from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ARRAY, BigInteger, ForeignKey, Index, Integer, event, text
from sqlalchemy.orm import Mapped, mapped_column, relationship
from sqlalchemy.orm.attributes import set_committed_value

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.counts import Counts
from planeyard_core.platform.tables import LIVING, Base, ControlPlaneKey, Position, sealed
from planeyard_core.platform.vault import Purpose
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec.files import Files
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.schemas import ManagedBy

TENANT_NAME_INDEX = "uq_tenants_name"

FILES = Purpose("files", TypeAdapter(Files))


class TenantRow(Base):
    """Says who owns a control plane, and what they have asked for. It shares the control plane's id and lock.

    The row outlives the tenant, since usage, operations and backups point at it.
    """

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
        Index(None, "labels", postgresql_using="gin"),
        Index(None, "managed_by"),
    )

    id: Mapped[ControlPlaneKey]
    position: Mapped[Position]
    name: Mapped[str]
    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id"))
    plan_id: Mapped[UUID] = mapped_column(ForeignKey("plans.id"))
    managed_by: Mapped[ManagedBy]
    # Its resource has named its project or its plan, so their limits bind it as they do a tenant of the API.
    names_its_owner: Mapped[bool] = mapped_column(default=False, server_default="false")
    # This is when it was last transferred to another project. Usage before that is a former owner's.
    owned_since: Mapped[datetime | None]
    generation: Mapped[int]
    revision: Mapped[int]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    # From then on callers get 404, and the name is free.
    deleted_at: Mapped[datetime | None]

    # The caller chose these.
    external_id: Mapped[str | None] = mapped_column(index=True)
    labels: Mapped[Document]
    deletion_protection: Mapped[bool]
    spec: Mapped[Document]
    sealed_files: Mapped[bytes | None] = sealed(FILES)
    pod_security: Mapped[PodSecurity | None]
    storage_quota: Mapped[str | None]
    backup_schedule: Mapped[Document | None]
    maintenance_window: Mapped[Document | None]
    auto_upgrade: Mapped[bool | None]
    asleep: Mapped[bool] = mapped_column(default=False)
    # This is set while the tenant is suspended. It holds the provider's reason, which may be empty.
    suspension: Mapped[str | None]

    # This is the effective spec's replica count, kept here so that a project's quota can sum it.
    wanted_replicas: Mapped[int] = mapped_column(default=0)
    scheduled_backup_at: Mapped[datetime | None]
    # Usage rests on these two: when a worker last asked whether the tenant serves, and the answer.
    observed_at: Mapped[datetime | None]
    is_serving: Mapped[bool] = mapped_column(default=False)

    project: Mapped[ProjectRow] = relationship(lazy="joined", innerjoin=True)
    plan: Mapped[PlanRow] = relationship(lazy="joined", innerjoin=True)
    control_plane: Mapped[ControlPlaneRow] = relationship(lazy="joined", innerjoin=True, back_populates="tenant")


class SummaryRow(Base):
    """Holds copies of what tenants are counted, searched and filtered by. Only triggers write it.

    The rows of a tenant and its control plane are too wide to read for a whole fleet, and workers rewrite them all the
    time. The triggers run in the transaction of each change, so a copy is never out of date. Migration 0011 has them.
    """

    __tablename__ = "tenant_summaries"
    __table_args__ = (
        Index(None, "project_id", "position"),
        Index(None, "plan_id", "plan_edition", postgresql_where=text("NOT is_deleted")),
        Index(None, "plan_id", "followed_version", postgresql_where=text("NOT is_deleted")),
        Index(None, "phase", "running_version", postgresql_where=text("NOT is_deleted")),
    )

    id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(BigInteger, unique=True)
    project_id: Mapped[UUID]
    plan_id: Mapped[UUID]
    cluster_id: Mapped[UUID]
    # This is set once it has been admitted.
    datastore_id: Mapped[UUID | None]
    plan_edition: Mapped[int]
    wanted_replicas: Mapped[int]
    is_deleted: Mapped[bool]
    has_pods: Mapped[bool]
    names_its_owner: Mapped[bool]
    managed_by: Mapped[ManagedBy]
    phase: Mapped[Phase]
    running_version: Mapped[str | None]
    wanted_version: Mapped[str | None]
    # These are the numbers of the wanted version, if a refresh would take it to its plan's.
    followed_version: Mapped[list[int] | None] = mapped_column(ARRAY(Integer))
    name: Mapped[str]
    external_id: Mapped[str | None]


class ClusterCountRow(Counts):
    """Counts the tenants that have been admitted to a cluster, and are not deleted."""

    __tablename__ = "cluster_counts"

    cluster_id: Mapped[UUID] = mapped_column(index=True)


# SQLAlchemy loads a pair in one statement, but links only the side that was asked for. Workers read rows after their
# transaction has ended, when the other link could no longer be loaded.
@event.listens_for(TenantRow, "load")
def _link_to_tenant(tenant: TenantRow, _: object) -> None:
    if plane := vars(tenant).get("control_plane"):
        set_committed_value(plane, "tenant", tenant)


@event.listens_for(ControlPlaneRow, "load")
def _link_to_control_plane(plane: ControlPlaneRow, _: object) -> None:
    if tenant := vars(plane).get("tenant"):
        set_committed_value(tenant, "control_plane", plane)

from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.plans.manifests import Manifests
from planeyard_core.platform.tables import Base, Id, Named, sealed, unique_name
from planeyard_core.platform.vault import Purpose
from planeyard_core.spec.files import Files
from planeyard_core.spec.security import PodSecurity

PLAN_FILES = Purpose("plan-files", TypeAdapter(Files))
PLAN_MANIFESTS = Purpose("plan-manifests", TypeAdapter(Manifests))


class ManifestsRow(Base):
    """Holds one edition of a plan's manifests. It never changes, so control planes point at it and need no copy."""

    __tablename__ = "plan_manifests"

    id: Mapped[Id]
    sealed_manifests: Mapped[bytes] = sealed(PLAN_MANIFESTS)
    created_at: Mapped[datetime]


class PlanRow(Named):
    """Describes a plan. The row outlives the plan, since usage points at it."""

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
    sealed_files: Mapped[bytes | None] = sealed(PLAN_FILES)
    manifests_id: Mapped[UUID | None] = mapped_column(ForeignKey("plan_manifests.id"))
    pod_security: Mapped[PodSecurity]
    data_stores: Mapped[list[str]]
    storage_quota: Mapped[str | None]
    backup_schedule: Mapped[Document | None]
    warm_pool: Mapped[int] = mapped_column(server_default="0")
    clusters: Mapped[list[str]] = mapped_column(server_default="[]")
    maintenance_window: Mapped[Document | None]
    auto_upgrade: Mapped[bool] = mapped_column(server_default="false")
    # This counts the changes of what control planes have copies of.
    edition: Mapped[int] = mapped_column(server_default="1")

    def may_use(self, cluster: str) -> bool:
        return not self.clusters or cluster in self.clusters

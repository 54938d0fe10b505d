"""A plan is a named spec, what a member may set on top of it, and where it may be placed."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool

from planeyard_core.backups.schemas import BackupSchedule
from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document, Input, Model, explain_read_only
from planeyard_core.models.quantities import Size
from planeyard_core.models.text import Cidr, Name, OneLine, StoreName
from planeyard_core.plans.manifests import Manifests, PlanManifestView
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.deployment import MAX_REPLICAS, Replicas
from planeyard_core.spec.files import Files, FilesView
from planeyard_core.spec.security import PodSecurity

_Fields = Annotated[list[MemberField], Field(max_length=64)]
_Stores = Annotated[list[StoreName], Field(max_length=256)]
_Clusters = Annotated[list[Name], Field(max_length=256)]
_Ranges = Annotated[list[Cidr], Field(max_length=64)]
PoolSize = Annotated[int, Field(strict=True, ge=0, le=100)]
_RESOURCES = {"apiServer": {"requests": {"cpu": "250m", "memory": "512Mi"}, "limits": {"memory": "2Gi"}}}
_EXAMPLE: Document = {
    "name": "pro",
    "memberFields": [MemberField.VERSION, MemberField.REPLICAS],
    "maxReplicas": 5,
    "spec": {"controlPlane": {"deployment": {"replicas": 3, "resources": _RESOURCES}}},
}


class PlanSettings(Input):
    description: OneLine | None = None
    default: StrictBool = False
    """For tenants that name no plan. Setting it takes it from the plan that had it."""
    private: StrictBool = False
    """Members can choose it only if their project lists it."""
    spec: TenantControlPlaneSpec = TenantControlPlaneSpec()
    files: Files = Files()
    manifests: Manifests = Field({}, max_length=32)
    """By name. They are applied inside its tenants, and their admins can read them there."""
    member_fields: _Fields = []
    """What a member may set on top of the plan, beside labels and deletionProtection."""
    min_replicas: Replicas = 0
    max_replicas: Replicas = MAX_REPLICAS
    pod_security: PodSecurity = PodSecurity.RESTRICTED
    data_stores: _Stores = []
    """Where a tenant that names no store may go. Unless given, to any on etcd, PostgreSQL or MySQL."""
    storage_quota: Size | None = "2Gi"
    """Null for none."""
    backup_schedule: BackupSchedule | None = None
    egress_cidrs: _Ranges = []
    """Private ranges that the plan's control planes may dial, such as the network of their nodes."""
    warm_pool: PoolSize = 0
    """How many control planes are kept running with no owner on each of its clusters, for new tenants to claim."""
    clusters: _Clusters = []
    """Where its tenants may go. Unless given, to any cluster."""
    maintenance_window: MaintenanceWindow | None = None
    """When rollouts may change its tenants. Unless given, at any time."""
    auto_upgrade: StrictBool = False
    """Whether its tenants get the newest patch of their minor by themselves."""

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        return explain_read_only(name, PlanCreate, Plan) or super().explain_unknown(name)


class PlanCreate(PlanSettings):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    name: Name


class PlanPatch(Input):
    """A JSON merge patch. Null lifts `storageQuota`, and gives other fields their defaults."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"maxReplicas": 7}]})

    description: OneLine | None = None
    default: StrictBool | None = None
    private: StrictBool | None = None
    spec: Document | None = None
    files: Document | None = None
    member_fields: _Fields | None = None
    min_replicas: Replicas | None = None
    max_replicas: Replicas | None = None
    manifests: Document | None = None
    pod_security: PodSecurity | None = None
    data_stores: _Stores | None = None
    storage_quota: Size | None = None
    backup_schedule: Document | None = None
    egress_cidrs: _Ranges | None = None
    warm_pool: PoolSize | None = None
    clusters: _Clusters | None = None
    maintenance_window: Document | None = None
    auto_upgrade: StrictBool | None = None

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        return explain_read_only(name, PlanCreate, Plan) or super().explain_unknown(name)


class Plan(Changeable):
    id: UUID
    name: str
    description: str | None
    default: bool
    private: bool
    spec: TenantControlPlaneSpec
    files: FilesView
    manifests: dict[str, PlanManifestView] = {}
    member_fields: list[str]
    min_replicas: int
    max_replicas: int
    pod_security: PodSecurity
    data_stores: list[str]
    storage_quota: str | None
    backup_schedule: BackupSchedule | None
    egress_cidrs: list[str]
    clusters: list[str] = []
    regions: list[str] = []
    """The regions in which a cluster takes its tenants. Read-only."""
    maintenance_window: MaintenanceWindow | None = None
    auto_upgrade: bool = False
    warm_pool: int
    warm_ready: int | None
    """How many could be claimed now, on all clusters. This and the next three are null for a project's key."""
    warm_hits: int | None
    """How many creations the pool has served."""
    warm_misses: int | None
    """How many have started cold although the plan had a pool."""
    warm_message: str | None
    """Why the pool is short, if something keeps it from filling."""
    etag: str
    created_at: datetime
    updated_at: datetime


class PlanPage(Model):
    items: list[Plan]
    next_page_token: str | None

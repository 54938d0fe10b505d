"""A tenant as callers write it and read it."""

from datetime import datetime
from enum import StrEnum, auto
from uuid import UUID

from pydantic import ConfigDict, StrictBool

from planeyard_core.backups.schemas import BackupSchedule
from planeyard_core.control_planes.schemas import CertificateStatus, Phase
from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document, Input, Model, explain_read_only
from planeyard_core.models.conditions import Condition
from planeyard_core.models.quantities import Size
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import Labels, Name, OneLine, StoreName, VersionOrMinor
from planeyard_core.operations.schemas import Operation
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.rotations.schemas import KeyRotation
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.deployment import Replicas
from planeyard_core.spec.files import Files, FilesView
from planeyard_core.spec.security import PodSecurity


class ManagedBy(StrEnum):
    API = "api"
    KUBERNETES = "kubernetes"


class TenantSettings(Input):
    """The part of a tenant that a caller can change."""

    external_id: OneLine | None = None
    """The provider's own reference, such as an order number."""
    labels: Labels = {}
    deletion_protection: StrictBool = False
    spec: TenantControlPlaneSpec = TenantControlPlaneSpec()
    """Merged over the plan."""
    files: Files = Files()
    """Placed in the tenant's namespace, beside the plan's."""
    pod_security: PodSecurity | None = None
    """The level that the tenant's namespace enforces. Unless given, the plan's."""
    storage_quota: Size | None = None
    """What the tenant's objects may take in its datastore. Unless given, the plan's."""
    backup_schedule: BackupSchedule | None = None
    """Unless given, the plan's."""
    maintenance_window: MaintenanceWindow | None = None
    """When rollouts may change it. Unless given, the plan's."""
    auto_upgrade: StrictBool | None = None
    """Whether it gets the newest patch of its minor by itself. Unless given, the plan's."""

    def stored(self) -> Document:
        """Returns the settings in a canonical form, so that equal settings compare equal."""
        return {
            "externalId": self.external_id,
            "labels": self.labels,
            "deletionProtection": self.deletion_protection,
            "spec": self.spec.document(),
            "files": self.files.contents(),
            "podSecurity": self.pod_security,
            "storageQuota": self.storage_quota,
            "backupSchedule": self.backup_schedule and self.backup_schedule.document(),
            "maintenanceWindow": self.maintenance_window and self.maintenance_window.document(),
            "autoUpgrade": self.auto_upgrade,
        }

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        return explain_read_only(name, TenantCreate, Tenant) or super().explain_unknown(name)


class TenantCreate(TenantSettings):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "acme"}]})

    name: Name
    """Unique in the project."""
    project: Name | None = None
    """Unless given, the key's own, or `default` for an admin."""
    plan: Name | None = None
    """Unless given, the installation's default plan."""
    from_backup: UUID | None = None
    """Makes a clone, with that backup's objects. The other fields are merged over the original's."""
    region: Name | None = None
    """One of the plan's `regions`. Unless given, any."""
    cluster: Name | None = None
    """For an admin. Unless given, the one of the plan's clusters that has the most room."""

    def asked(self) -> Document:
        """Returns all that a plan may keep a member from setting."""
        return self.stored() | {"region": self.region, "cluster": self.cluster}


class TenantPatch(Input):
    """A JSON merge patch: objects merge, lists are replaced, and null removes a value."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"spec": {"kubernetes": {"version": "v1.34.3"}}}]})

    plan: Name | None = None
    """The tenant takes that plan as it is today."""
    external_id: OneLine | None = None
    labels: dict[str, str | None] | None = None
    deletion_protection: StrictBool | None = None
    spec: Document | None = None
    files: Document | None = None
    storage_quota: Size | None = None
    pod_security: PodSecurity | None = None
    backup_schedule: Document | None = None
    maintenance_window: Document | None = None
    auto_upgrade: StrictBool | None = None
    accept_client_restart: StrictBool | None = None
    """For a change of `spec.dataStore`: move even if kubelets and other watchers will need a restart. Not stored."""

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        if name in ("cluster", "region"):
            return "is changed by relocating the tenant"
        return explain_read_only(name, TenantCreate, Tenant) or super().explain_unknown(name)


class FleetFilters(Input):
    """The filters that lists of tenants and rollouts share."""

    project: Name | None = None
    plan: Name | None = None
    version: VersionOrMinor | None = None
    """Such as `v1.36.8`, or `v1.36` for all its patches. During an upgrade a tenant has both versions."""
    data_store: StoreName | None = None
    cluster: Name | None = None
    region: Name | None = None
    behind_plan: bool | None = None
    """Whether its plan has changed since the tenant took it, so that a refresh would change the tenant."""


class TenantFilters(FleetFilters, PageQuery):
    phase: Phase | None = None
    name: Name | None = None
    external_id: OneLine | None = None
    deleted: bool = False
    """List the deleted tenants whose data is still there, in place of the others."""


class TenantQuery(TenantFilters):
    labels: Labels = {}


class DeleteOptions(Input):
    force: bool = False
    """Wait for no backup, and erase even if the datastore cannot be reached. The operation says what was left."""


class Undelete(Input):
    name: Name | None = None
    """Unless given, the one that it had, which another tenant may have taken."""


class Scale(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"replicas": 3}]})

    replicas: Replicas


class Relocation(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"cluster": "fra-2"}]})

    cluster: Name
    """It must have the tenant's datastore in its `dataStores`."""
    accept_new_endpoint: StrictBool = False
    """Go ahead even if the endpoint cannot move, so that kubeconfigs and nodes have to be given the new one."""


class Transfer(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"project": "bakery", "plan": "standard"}]})

    project: Name
    """It may be the tenant's own, to make a tenant that was applied with kubectl the API's."""
    plan: Name | None = None
    """Unless given, the one that it has. Its limits hold at once, and its spec from the tenant's next refresh."""
    name: Name | None = None
    """Unless given, the one that it has, which another tenant of that project may have too."""


class Suspension(Input):
    reason: OneLine | None = None
    """Shown in the tenant's Ready condition."""


class TenantStatus(Model):
    phase: Phase
    endpoint: str | None
    version: str | None
    """The version that last served in full."""
    replicas: int
    ready_replicas: int
    nodes: int
    """As last counted, which is about every 30 seconds while it runs."""
    ready_nodes: int
    cluster: str
    namespace: str
    resource_name: str
    data_store: str
    storage_bytes: int | None
    storage_measured_at: datetime | None
    node_ports: dict[str, int]
    """By the name of the Service's port. Once a number is here it never moves."""
    certificates: list[CertificateStatus]
    rotations: list[KeyRotation] = []
    """Those of its CA and its service-account key that have been started and not completed."""
    conditions: list[Condition]


class Tenant(Changeable):
    id: UUID
    name: str
    project: str
    plan: str
    behind_plan: bool = False
    """Its plan has changed since it took it. A refresh brings it up to date."""
    cluster: str = ""
    region: str | None = None
    """That of its cluster."""
    external_id: str | None
    labels: dict[str, str]
    deletion_protection: bool
    managed_by: ManagedBy
    """`kubernetes` for a resource applied with kubectl, which the API shows but does not change."""
    generation: int
    """Counts changes of the effective spec."""
    etag: str
    """Changes with every edit, but not with the status."""
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None = None
    retained_until: datetime | None = None
    """Until then a deleted tenant can be brought back. Null once it is being erased."""
    spec: TenantControlPlaneSpec
    """As the caller gave it."""
    effective_spec: TenantControlPlaneSpec
    """The defaults, the plan and `spec`, merged. Read-only."""
    files: FilesView
    """As the caller gave them, without the plan's."""
    pod_security: PodSecurity
    """The level in force."""
    storage_quota: str | None
    """The quota in force."""
    backup_schedule: BackupSchedule | None
    """The schedule in force."""
    maintenance_window: MaintenanceWindow | None = None
    """The window in force. Without one, rollouts may change it at any time."""
    auto_upgrade: bool = False
    asleep: bool
    suspended: bool
    status: TenantStatus
    operation: Operation | None
    """The newest operation; null in the answer to a dry run."""


class Action(StrEnum):
    SCALE = auto()
    UPGRADE = auto()
    SLEEP = auto()
    WAKE = auto()
    BACK_UP = auto()
    SCHEDULE_BACKUPS = auto()
    RESTORE = auto()
    MOVE = auto()
    RELOCATE = auto()
    TRANSFER = auto()
    EDIT_SPEC = auto()
    EDIT_SETTINGS = auto()
    REFRESH = auto()
    ROTATE = auto()
    SUSPEND = auto()
    RESUME = auto()
    ISSUE_CREDENTIAL = auto()
    ISSUE_JOIN_TOKEN = auto()
    DELETE = auto()


class TenantState(Model):
    """What the dashboard needs to know beside the tenant itself."""

    refusals: dict[Action, str]
    """The actions that its state forbids now, whoever asks, each with the cause."""
    versions: list[str]
    """This and the next two are what it could change to."""
    data_stores: list[str]
    clusters: list[str]
    suspension: str | None
    """The provider's reason, which may be empty."""
    is_serving: bool
    """Its API server answered at the last check, and reached its datastore."""


class TenantPage(Model):
    items: list[Tenant]
    next_page_token: str | None

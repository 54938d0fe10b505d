"""Backups as callers ask for them and read them."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, StrictInt, model_validator

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document, Input, Model
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import Name, Shape, StoreName
from planeyard_core.operations.schemas import Operation
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.security import PodSecurity

_YEAR_SECONDS = 365 * 24 * 3600
_SHORTEST_INTERVAL_SECONDS = 300
_SEGMENT = "/[-_A-Za-z0-9][-_.A-Za-z0-9]*"

BackupUrl = Annotated[
    str,
    Shape(
        f"(file://{_SEGMENT}|s3://[a-z0-9][-.a-z0-9]*)({_SEGMENT})*/?",
        512,
        "file:///folder or s3://bucket/prefix, with no credentials, and only letters, digits and -_. in its parts",
    ),
]


class BackupState(StrEnum):
    PENDING = "pending"
    READY = "ready"
    FAILED = "failed"
    DELETING = "deleting"


class BackupSchedule(Input):
    interval_seconds: StrictInt = Field(24 * 3600, ge=0, le=_YEAR_SECONDS)
    """At least 300, or 0 for no scheduled backups."""
    keep: StrictInt = Field(7, ge=1, le=1000)
    """How many scheduled backups are kept. Those made on request do not count."""

    @model_validator(mode="after")
    def _not_too_often(self) -> Self:
        if 0 < self.interval_seconds < _SHORTEST_INTERVAL_SECONDS:
            raise ValueError(f"must have an intervalSeconds of at least {_SHORTEST_INTERVAL_SECONDS}, or 0 for never")
        return self


class BackupCreate(Input):
    ttl_seconds: StrictInt | None = Field(None, ge=60, le=20 * _YEAR_SECONDS)
    """Unless given, it is kept until it is deleted."""


class BackupQuery(PageQuery):
    project: Name | None = None
    tenant_id: UUID | None = None
    """Also of a tenant that has been deleted."""


class Restore(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"backupId": "0b9c1f0e-5d1a-4c53-9d0e-7f3a2b6c8e41"}]})

    backup_id: UUID
    data_store: StoreName | None = None
    """Unless given, the one that the tenant is on."""
    accept_client_restart: StrictBool = False
    """Go ahead even if the revision has to fall, after which kubelets and other watchers need a restart."""


class Recover(Input):
    name: Name | None = None
    """Unless given, the one that it had."""
    project: Name | None = None
    """For a tenant that is known only from imported backups. Unless given, the backup's."""
    plan: Name | None = None
    """What its usage counts under. Unless given, the one that it had, or else the default."""
    data_store: StoreName | None = None
    """Unless given, the one that it was on, or else any of its plan's."""
    cluster: Name | None = None
    """Unless given, the one that it was on, or else any of its plan's in the same region."""


class Backup(Changeable):
    id: UUID
    tenant_id: UUID
    tenant_name: str
    project: str
    state: BackupState
    scheduled: bool
    before_restore: bool = False
    """It holds the objects that a restore has replaced."""
    version: str | None
    """Of Kubernetes, when it was taken."""
    objects: int | None
    size_bytes: int | None
    sha256: str | None
    """Of the whole file."""
    url: str | None
    """For admins."""
    master_key_id: str | None
    """The master key that it cannot be read without."""
    created_at: datetime
    taken_at: datetime | None
    expires_at: datetime | None
    operation: Operation | None
    """Null in the answer to a dry run."""


class BackupPage(Model):
    items: list[Backup]
    next_page_token: str | None


class Ownership(Model):
    """Whose the tenant was. A backup of format 1 does not say."""

    project_id: UUID
    project: str
    project_external_id: str | None


class RecoverySettings(Model):
    """What else a tenant needs to come back as it was. The names are those of its two rows."""

    external_id: str | None
    labels: Document
    deletion_protection: bool
    backup_schedule: Document | None
    maintenance_window: Document | None = None
    auto_upgrade: bool | None = None
    suspension: str | None
    plan_spec: Document
    plan_egress_cidrs: list[str]
    plan_pod_security: PodSecurity
    plan_storage_quota: str | None
    plan_backup_schedule: Document | None
    defaults: Document
    images: Document
    node_ports: Document
    service_address: str | None
    resource_name: str


class Original(Model):
    """The tenant that a backup was taken of, as it was then."""

    plan: str
    spec: Document
    effective_spec: Document
    files: Document = Field(repr=False)
    pod_security: PodSecurity | None
    storage_quota: str | None
    encryption_keys: tuple[str, ...] = Field(repr=False)
    # A backup of format 1 has none of these.
    ownership: Ownership | None = None
    particulars: RecoverySettings | None = None
    plan_files: Document | None = Field(None, repr=False)
    cluster: str | None = None
    """The name of its cluster, unless that was the first."""
    region: str | None = None

    @property
    def effective(self) -> TenantControlPlaneSpec:
        return TenantControlPlaneSpec.parse(self.effective_spec)

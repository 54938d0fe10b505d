"""What an installation has to offer: the format of `planeyard admin seed`."""

from typing import Annotated

from pydantic import BeforeValidator, Field, IPvAnyNetwork, StrictBool

from planeyard_core.models.backup import BackupSchedule, BackupUrl
from planeyard_core.models.base import Input
from planeyard_core.models.datastore import DataStoreCreate
from planeyard_core.models.files import Files
from planeyard_core.models.quantities import Size
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_core.models.spec.part import Port
from planeyard_core.models.spec.security import PodSecurity
from planeyard_core.models.text import Name, StoreName
from planeyard_core.models.version import VersionCreate


class PlanEntry(Input):
    name: Name
    default: StrictBool = False
    spec: TenantControlPlaneSpec = TenantControlPlaneSpec()
    files: Files = Files()
    pod_security: PodSecurity = PodSecurity.RESTRICTED
    data_stores: list[StoreName] = Field([], max_length=256)
    """Where a tenant that names no store may go. Unless given, to any that keeps its data."""
    storage_quota: Size | None = "2Gi"
    backup_schedule: BackupSchedule | None = None
    egress_cidrs: list[IPvAnyNetwork] = Field([], max_length=64)
    """Private ranges that the plan's control planes may dial, such as the network of their nodes."""


class PortRange(Input):
    first: Port = 30000
    last: Port = 32767


def _named(version: object) -> object:
    return {"name": version} if isinstance(version, str) else version


class Catalog(Input):
    cluster: Name = "local"
    node_port_range: PortRange = PortRange()
    """The cluster's `--service-node-port-range`, or the part of it that tenants may have."""
    projects: list[Name] = ["default"]
    versions: list[Annotated[VersionCreate, BeforeValidator(_named)]] = []
    """Each a name, or as in `POST /versions`."""
    backup_url: BackupUrl | None = None
    """Where new backups go."""
    data_stores: list[DataStoreCreate] = []
    plans: list[PlanEntry] = []

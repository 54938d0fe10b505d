"""Defines the catalog, which is the file that `planeyard admin seed` reads."""

from typing import Annotated

from pydantic import BeforeValidator

from planeyard_core.backups.schemas import BackupUrl
from planeyard_core.clusters.schemas import CatalogSettings, ServiceType
from planeyard_core.datastores.schemas import DataStoreCreate
from planeyard_core.models.base import Input
from planeyard_core.models.text import IpAddress, Name
from planeyard_core.plans.schemas import PlanCreate, PoolSize
from planeyard_core.projects.schemas import DEFAULT_PROJECT, ProjectCreate
from planeyard_core.spec.part import Port
from planeyard_core.versions.schemas import VersionCreate


class PortRange(Input):
    first: Port = 30000
    last: Port = 32767


def _named(entry: object) -> object:
    return {"name": entry} if isinstance(entry, str) else entry


class Catalog(CatalogSettings):
    """Beside these fields it has the first cluster's settings, as in `PATCH /clusters/{id}`."""

    cluster: Name = "local"
    service_type: ServiceType = "ClusterIP"
    """Of a new tenant, unless it or its plan has another."""
    node_port_address: IpAddress | None = None
    """Where the cluster's node ports are reached, for a new tenant with NodePort that names no address."""
    node_port_range: PortRange = PortRange()
    """The cluster's `--service-node-port-range`, or the part of it that tenants may have."""
    projects: list[Annotated[ProjectCreate, BeforeValidator(_named)]] = [ProjectCreate(name=DEFAULT_PROJECT)]
    """Each a name, or as in `POST /projects`."""
    versions: list[Annotated[VersionCreate, BeforeValidator(_named)]] = []
    """Each a name, or as in `POST /versions`."""
    backup_url: BackupUrl | None = None
    """Where new backups go."""
    data_stores: list[DataStoreCreate] = []
    plans: list[PlanCreate] = []
    initial_warm_pool: PoolSize = 0
    """The `warmPool` of an installation's first default plan, unless that names one or cannot have one."""

"""What an installation has to offer: the format of `planeyard admin seed`."""

from typing import Literal

from pydantic import Field, IPvAnyNetwork, StrictBool

from planeyard_core.models.base import Input
from planeyard_core.models.files import Files
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_core.models.spec.part import Port
from planeyard_core.models.spec.security import PodSecurity
from planeyard_core.models.text import HostPort, Name, Version


class EtcdAccess(Input):
    """PEM text. The CA's key signs each tenant's own client certificate."""

    ca_certificate: str
    ca_private_key: str = Field(repr=False)
    client_certificate: str
    client_private_key: str = Field(repr=False)


class DataStoreEntry(Input):
    name: Name
    driver: Literal["etcd"]
    endpoints: list[HostPort] = Field(min_length=1, max_length=16)
    tls: EtcdAccess


class PlanEntry(Input):
    name: Name
    default: StrictBool = False
    spec: TenantControlPlaneSpec = TenantControlPlaneSpec()
    files: Files = Files()
    pod_security: PodSecurity = PodSecurity.RESTRICTED
    egress_cidrs: list[IPvAnyNetwork] = Field([], max_length=64)
    """Private ranges that the plan's control planes may dial, such as the network of their nodes."""


class PortRange(Input):
    first: Port = 30000
    last: Port = 32767


class Catalog(Input):
    cluster: Name = "local"
    node_port_range: PortRange = PortRange()
    """The cluster's `--service-node-port-range`, or the part of it that tenants may have."""
    projects: list[Name] = ["default"]
    versions: list[Version] = []
    data_stores: list[DataStoreEntry] = []
    plans: list[PlanEntry] = []

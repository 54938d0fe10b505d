"""A management cluster: what an admin sets for it, and whether the workers keep up with it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictBool, StrictStr

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document, Input, Model, explain_read_only
from planeyard_core.models.text import Cidr, DnsLabel, Domain, IpAddress, Labels, Name, StoreName
from planeyard_core.spec.deployment import DeploymentSpec
from planeyard_core.spec.exposure import ParentReference
from planeyard_core.spec.part import Port
from planeyard_core.spec.rules.common import repeats

_OUR_LABELS = ("planeyard.io/", "pod-security.kubernetes.io/enforce", "kubernetes.io/metadata.name")


def _without_wildcard(domain: object) -> object:
    return domain.strip().lower().removeprefix("*.").removesuffix(".") if isinstance(domain, str) else domain


def _not_an_address(domain: str) -> str:
    if domain.rpartition(".")[2].isdigit():
        raise ValueError("must be a DNS name, and not an address")
    return domain


def _usable_by_every_tenant(parents: list[ParentReference]) -> list[ParentReference]:
    if any(parent.namespace is None for parent in parents):
        raise ValueError("needs a namespace in each item, since every tenant has a namespace of its own")
    if any(True for _ in repeats((one.namespace, one.name, one.section_name, one.port) for one in parents)):
        raise ValueError("lists a listener twice")
    return parents


def _not_ours(labels: dict[str, str]) -> dict[str, str]:
    if taken := [key for key in labels if key.startswith(_OUR_LABELS)]:
        raise ValueError(f"cannot have {taken[0]}, which Planeyard or Kubernetes sets")
    return labels


_GatewayDomain = Annotated[Domain, BeforeValidator(_without_wildcard), AfterValidator(_not_an_address)]
_Capacity = Annotated[int, Field(strict=True, ge=0, le=1_000_000)]
_Stores = Annotated[list[StoreName], Field(max_length=256)]
_Ranges = Annotated[list[Cidr], Field(max_length=64)]
_Kubeconfig = Annotated[StrictStr, Field(min_length=1, max_length=256 * 1024)]
ServiceType = Literal["ClusterIP", "NodePort", "LoadBalancer"]


class ClusterGateway(Input):
    domain: _GatewayDomain
    """Each new tenant gets `<id>.<domain>`. A wildcard record must lead every name below it to the Gateway."""
    other_domains: list[_GatewayDomain] = Field([], max_length=32)
    """Other clusters' domains that its listeners take too, so that their tenants keep their hostnames here."""
    parent_refs: Annotated[
        list[ParentReference], Field(min_length=1, max_length=32), AfterValidator(_usable_by_every_tenant)
    ]
    """Gateways with a TLS listener in `Passthrough` mode that admits routes from the tenants' namespaces."""
    port: Port | None = None
    """The port that clients dial. Unless given, the listener's."""
    address: IpAddress | None = None
    """If given, kubeconfigs dial this and send the hostname as the TLS server name, so their users need no DNS."""


class CatalogSettings(Input):
    """The settings that the catalog can give the first cluster."""

    region: Name | None = None
    """A tenant can ask for it by this name, and a drain keeps tenants within it."""
    labels: Labels = {}
    """A rollout can select tenants by the labels of their cluster."""
    capacity: _Capacity | None = None
    """The most control planes that it takes. Unless given, any number."""
    gateway: ClusterGateway | None = None
    """One address for all new tenants that ask for none of their own."""
    unisolated: StrictBool | None = None
    """If true, tenants run although NetworkPolicy may not be enforced, and that is not checked."""
    denied_egress_cidrs: list[Cidr] = Field([], max_length=256)
    """Ranges that control planes may not reach, beside the private ones and the cluster's own."""
    monitoring_namespaces: list[DnsLabel] = Field([], max_length=16)
    """Their pods may reach the metrics ports of each control plane's scheduler and controller manager."""
    monitoring_cidrs: _Ranges = []
    """The same for a Prometheus that is not a pod of the cluster."""
    namespace_labels: Annotated[Labels, AfterValidator(_not_ours)] = {}
    """For the namespace of each tenant that was made through the API, and that of the checks."""
    load_balancers_share_nodes: StrictBool | None = None
    """If true, each new tenant with a LoadBalancer gets ports that no other has. Unless given, true on k3s."""


class ClusterSettings(CatalogSettings):
    cordoned: StrictBool | None = None
    """If true, it takes no further tenant, and keeps no warm pool."""
    data_stores: _Stores = []
    """The datastores that its pods can reach. Required, except that the first cluster has all unless given."""
    worker_cidrs: _Ranges = []
    """Where the workers dial from. A tenant's `loadBalancerSourceRanges` get these too, so that it stays managed."""


class ClusterExposure(Input):
    """The catalog sets these for the first cluster."""

    service_type: ServiceType = "LoadBalancer"
    """Of a new tenant, unless it or its plan has another, or it is on the cluster's gateway."""
    node_port_address: IpAddress | None = None
    """Where the cluster's node ports are reached. Required with NodePort."""
    first_node_port: Port = 30000
    last_node_port: Port = 32767


class ClusterCreate(ClusterSettings, ClusterExposure):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "fra-2", "region": "eu", "dataStores": ["etcd"], "kubeconfig": "..."}]}
    )

    name: Name
    kubeconfig: _Kubeconfig = Field(repr=False)
    """The text of a kubeconfig with a token or a client certificate inline. It is stored encrypted and never shown."""

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        return explain_read_only(name, cls, Cluster) or super().explain_unknown(name)


class ClusterPatch(Input):
    """A JSON merge patch of the cluster's settings."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"deniedEgressCidrs": ["198.51.100.0/24"]}]})

    kubeconfig: _Kubeconfig | None = Field(None, repr=False)
    """Another login or address for the same cluster."""
    region: Name | None = None
    labels: dict[str, str | None] | None = None
    capacity: _Capacity | None = None
    cordoned: StrictBool | None = None
    data_stores: _Stores | None = None
    worker_cidrs: _Ranges | None = None
    service_type: ServiceType | None = None
    node_port_address: IpAddress | None = None
    first_node_port: Port | None = None
    last_node_port: Port | None = None
    gateway: Document | None = None
    unisolated: StrictBool | None = None
    denied_egress_cidrs: list[Cidr] | None = Field(None, max_length=256)
    monitoring_namespaces: list[DnsLabel] | None = Field(None, max_length=16)
    monitoring_cidrs: _Ranges | None = None
    namespace_labels: Document | None = None
    load_balancers_share_nodes: StrictBool | None = None

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        if name == "backupUrl":
            return "is set by the catalog"
        return explain_read_only(name, ClusterCreate, Cluster) or super().explain_unknown(name)


class Isolation(StrEnum):
    UNKNOWN = "Unknown"
    ENFORCED = "Enforced"
    NOT_ENFORCED = "NotEnforced"


class DataStorePath(Model):
    """Whether a cluster's pods can reach a datastore."""

    name: str
    reachable: bool
    reason: str
    message: str


class ClusterStatus(Model):
    ready: bool
    """Whether a dispatcher could use it, within the last minute."""
    reason: str
    message: str
    checked_at: datetime | None
    version: str | None
    nodes: int
    ready_nodes: int
    tenants: int
    warm: int
    """Control planes of warm pools. They count against `capacity` too, until a tenant needs their place."""
    leftovers: int
    """Tenants that have been relocated, and whose old namespaces have yet to be removed here."""
    reserved_node_ports: int
    due_work: int
    """Passes that wait for a worker. The first cluster also counts the copies and deliveries."""
    longest_wait_seconds: int
    isolation: Isolation
    """Whether a NetworkPolicy stopped a pod's connection, at the last check that came to a result."""
    isolation_message: str
    own_cidrs: list[str]
    """The ranges of its nodes, pods and Services."""
    data_stores: list[DataStorePath]


class Cluster(Changeable):
    id: UUID
    name: str
    etag: str
    created_at: datetime
    registered: bool
    """False for the first cluster, which the catalog sets up and `PLANEYARD_KUBECONFIG` leads to."""
    server: str | None
    """The address in its kubeconfig. Null for the first cluster."""
    region: str | None
    labels: dict[str, str]
    capacity: int | None
    cordoned: bool
    data_stores: list[str]
    worker_cidrs: list[str]
    service_type: str
    """Of a new tenant, unless it or its plan has another, or it is on the cluster's gateway."""
    node_port_address: str | None
    """Of a new tenant with NodePort, unless it or its plan has another."""
    first_node_port: int
    last_node_port: int
    backup_url: str | None
    gateway: ClusterGateway | None
    unisolated: bool
    denied_egress_cidrs: list[str]
    monitoring_namespaces: list[str] = []
    monitoring_cidrs: list[str] = []
    namespace_labels: dict[str, str]
    load_balancers_share_nodes: bool | None
    status: ClusterStatus


class ClusterOutline(Model):
    """What is needed to choose among clusters. Unlike a status, it costs no counting."""

    name: str
    region: str | None
    cordoned: bool
    ready: bool


class ClusterPage(Model):
    items: list[Cluster]
    next_page_token: str | None


@dataclass(frozen=True)
class CheckPodSettings:
    image: str
    deployment: DeploymentSpec
    namespace_labels: dict[str, str]
    pull_secrets: dict[str, dict[str, str]] = field(repr=False)
    """Has the data of each Secret, by its name."""

"""The TenantControlPlane resource: its names, and its status in Kamaji's format."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import Field

from planeyard_core.models.base import Document, Model
from planeyard_core.models.conditions import Condition

GROUP = "kamaji.clastix.io"
VERSION = "v1alpha1"
KIND = "TenantControlPlane"
PLURAL = "tenantcontrolplanes"
DATASTORE_KIND = "DataStore"
DATASTORE_PLURAL = "datastores"
GENERATOR_KIND = "KubeconfigGenerator"
GENERATOR_PLURAL = "kubeconfiggenerators"
API_VERSION = f"{GROUP}/{VERSION}"
UNDELETE_ANNOTATION = "planeyard.io/undelete"
TENANT_LABEL = "planeyard.io/tenant-id"
PAUSE_ANNOTATION = f"{GROUP}/paused"
KubeconfigKey = Literal["admin.conf", "admin.svc", "super-admin.conf", "super-admin.svc"]
VersionState = Literal["Provisioning", "Ready", "Upgrading", "Migrating", "WriteLimited", "NotReady", "Sleeping"]


def is_paused(live: Document) -> bool:
    return PAUSE_ANNOTATION in live["metadata"].get("annotations", {})


class SecretStatus(Model):
    secret_name: str
    checksum: str
    last_update: datetime


class CertificatesStatus(Model):
    ca: SecretStatus
    api_server: SecretStatus
    api_server_kubelet_client: SecretStatus
    front_proxy_ca: SecretStatus = Field(alias="frontProxyCA")
    front_proxy_client: SecretStatus
    sa: SecretStatus


class KubeconfigsStatus(Model):
    admin: SecretStatus
    controller_manager: SecretStatus
    scheduler: SecretStatus


class StorageConfigStatus(Model):
    secret_name: str
    checksum: str


class StorageSetupStatus(Model):
    storage_schema: str = Field(alias="schema")
    user: str
    checksum: str
    last_update: datetime


class StorageStatus(Model):
    driver: str
    data_store_name: str
    config: StorageConfigStatus
    setup: StorageSetupStatus
    certificate: SecretStatus


class VersionStatus(Model):
    version: str | None = None
    status: VersionState


class DeploymentStatus(Model):
    name: str
    namespace: str
    selector: str
    observed_generation: int
    replicas: int
    ready_replicas: int
    available_replicas: int
    updated_replicas: int
    unavailable_replicas: int
    conditions: list[Document] | None = None
    last_update: datetime | None = None


class ServiceStatus(Model):
    name: str
    namespace: str
    port: int
    load_balancer: Document | None = None
    conditions: list[Document] | None = None


class IngressStatus(Model):
    name: str
    namespace: str
    load_balancer: Document | None = None


class RouteReference(Model):
    name: str


class AccessPoint(Model):
    type: str
    value: str
    port: int


class GatewayStatus(Model):
    route_ref: RouteReference
    parents: list[Document]
    access_points: list[AccessPoint]


class KubeadmConfigStatus(Model):
    configmap_name: str
    checksum: str
    last_update: datetime


class KubernetesResourcesStatus(Model):
    version: VersionStatus
    deployment: DeploymentStatus | None = None
    service: ServiceStatus | None = None
    ingress: IngressStatus | None = None
    gateway: GatewayStatus | None = None


class AddonStatus(Model):
    enabled: bool
    last_update: datetime | None = None


class ConfigMapStatus(Model):
    name: str
    checksum: str


class TenantObjectStatus(Model):
    name: str
    namespace: str | None = None
    last_update: datetime


class AgentStatus(TenantObjectStatus):
    mode: str


class KonnectivityStatus(Model):
    enabled: bool
    config_map: ConfigMapStatus | None = None
    certificate: SecretStatus | None = None
    kubeconfig: SecretStatus | None = None
    service: ServiceStatus | None = None
    gateway: GatewayStatus | None = None
    sa: TenantObjectStatus | None = None
    clusterrolebinding: TenantObjectStatus | None = None
    agent: AgentStatus | None = None


class AddonsStatus(Model):
    core_dns: AddonStatus = Field(alias="coreDNS")
    kube_proxy: AddonStatus
    konnectivity: KonnectivityStatus


class PhaseStatus(Model):
    checksum: str
    last_update: datetime


class KubeadmPhasesStatus(Model):
    bootstrap_token: PhaseStatus


class RecordedTenant(Model):
    """What Planeyard's database had on the tenant. With it, a database from a backup can be mended."""

    id: UUID
    generation: int
    operation_id: UUID
    """The operation that began that generation."""
    revision: int
    """It also counts the edits that start no operation."""
    name: str
    project: str
    project_id: UUID
    project_external_id: str | None = None
    plan: str
    external_id: str | None = None
    storage_quota: str | None = None
    deletion_protection: bool


class TenantControlPlaneStatus(Model):
    tenant: RecordedTenant | None = None
    observed_generation: int | None = None
    control_plane_endpoint: str | None = None
    certificates: CertificatesStatus | None = None
    kubeconfig: KubeconfigsStatus | None = None
    kubeadmconfig: KubeadmConfigStatus | None = None
    storage: StorageStatus | None = None
    kubernetes_resources: KubernetesResourcesStatus | None = None
    kubeadm_phase: KubeadmPhasesStatus | None = None
    addons: AddonsStatus | None = None
    conditions: list[Condition] = []

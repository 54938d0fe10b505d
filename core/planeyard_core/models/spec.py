"""The spec of a TenantControlPlane. Field names are Kamaji's; every field here takes effect."""

from typing import Annotated, Literal

from pydantic import Field

from planeyard_core.models.base import Input
from planeyard_core.models.text import (
    Domain,
    ImageName,
    Ipv4Range,
    Name,
    Registry,
    SubjectName,
    TagSuffix,
    Version,
)

CONTROLLER_MANAGER_PORT = 10257
SCHEDULER_PORT = 10259

Replicas = Annotated[int, Field(strict=True, ge=0, le=15)]
Port = Annotated[int, Field(strict=True, ge=1, le=65535)]


class RegistrySettings(Input):
    """Each image is `<registry>/<image>:<version><tagSuffix>`."""

    registry: Registry = "registry.k8s.io"
    api_server_image: ImageName = "kube-apiserver"
    controller_manager_image: ImageName = "kube-controller-manager"
    scheduler_image: ImageName = "kube-scheduler"
    tag_suffix: TagSuffix = ""


class DeploymentSpec(Input):
    replicas: Replicas = 2
    """Control-plane pods. With 0 the tenant sleeps and keeps its data and address."""
    registry_settings: RegistrySettings = RegistrySettings()


class ServiceSpec(Input):
    service_type: Literal["ClusterIP"] = "ClusterIP"


class ControlPlaneSpec(Input):
    deployment: DeploymentSpec = DeploymentSpec()
    service: ServiceSpec = ServiceSpec()


class KubernetesSpec(Input):
    version: Version = "v1.34.3"
    """One of the versions on offer."""


class NetworkProfile(Input):
    port: Port = 6443
    """The port of the API server and of its Service."""
    cert_sans: list[SubjectName] = Field([], alias="certSANs", max_length=64)
    """More names and addresses for the API server's certificate."""
    cluster_domain: Domain = "cluster.local"
    """The tenant's DNS domain. Cannot be changed."""
    service_cidr: Ipv4Range = "10.96.0.0/16"
    """The tenant's Service addresses, /12 to /28. Cannot be changed."""
    pod_cidr: Ipv4Range = "10.244.0.0/16"
    """The tenant's pod addresses, /8 to /24. Cannot be changed."""


class TenantControlPlaneSpec(Input):
    data_store: Name | None = None
    """The datastore that holds the tenant's objects. Cannot be changed."""
    kubernetes: KubernetesSpec = KubernetesSpec()
    control_plane: ControlPlaneSpec = ControlPlaneSpec()
    network_profile: NetworkProfile = NetworkProfile()

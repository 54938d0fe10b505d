"""What rendering starts from, and the names and labels that all of a tenant's objects share."""

from dataclasses import dataclass
from uuid import UUID

from planeyard_core.models.base import Document
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_core.network import host_port

TENANT_LABEL = "planeyard.io/tenant-id"
NAME_LABEL = "kamaji.clastix.io/name"
COMPONENT_LABEL = "kamaji.clastix.io/component"


@dataclass(frozen=True)
class Storage:
    datastore: str
    driver: str
    endpoints: tuple[str, ...]
    name: str
    """The tenant's key prefix, role and user."""


@dataclass(frozen=True)
class Blueprint:
    """Read from the TenantControlPlane, with what the row adds to it."""

    tenant_id: UUID
    namespace: str
    name: str
    spec: TenantControlPlaneSpec
    owner: Document
    storage: Storage

    @property
    def port(self) -> int:
        return self.spec.network_profile.port

    @property
    def selector(self) -> dict[str, str]:
        return {NAME_LABEL: self.name}

    @property
    def service_name(self) -> str:
        return service_name(self.namespace, self.name)

    def url(self, host: str) -> str:
        return f"https://{host_port(host, self.port)}"

    def secret_name(self, component: str) -> str:
        return f"{self.name}-{component}"

    def labels(self, component: str) -> dict[str, str]:
        return {
            "kamaji.clastix.io/project": "kamaji",
            NAME_LABEL: self.name,
            COMPONENT_LABEL: component,
            TENANT_LABEL: str(self.tenant_id),
        }

    def metadata(self, component: str, name: str | None = None) -> Document:
        return {
            "name": name or self.name,
            "namespace": self.namespace,
            "labels": self.labels(component),
            "ownerReferences": [self.owner],
        }


def service_name(namespace: str, name: str) -> str:
    """Valid whatever the management cluster's DNS domain is."""
    return f"{name}.{namespace}.svc"


def tenant_selector(tenant_id: UUID) -> str:
    return f"{TENANT_LABEL}={tenant_id}"

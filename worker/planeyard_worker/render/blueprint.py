"""Holds the input of rendering, and the names and labels that all of a control plane's objects share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple
from uuid import UUID

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.datastores.drivers import Capabilities, TenantLogin
from planeyard_core.datastores.spec import COMPACTION_STEP
from planeyard_core.models.base import Document
from planeyard_core.network import host_port
from planeyard_core.pki.certificates import KeyPair
from planeyard_core.pki.identity import Leaf
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.addons import AddonsSpec
from planeyard_core.spec.images import HAPROXY, IMAGES
from planeyard_core.spec.part import AdditionalMetadata
from planeyard_core.spec.reserved import KINE_SOCKET_FOLDER
from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_core.spec.security import PodSecurity

PROJECT = {"kamaji.clastix.io/project": "kamaji"}
NAME_LABEL = "kamaji.clastix.io/name"
COMPONENT_LABEL = "kamaji.clastix.io/component"


KINE_SOCKET = f"unix://{KINE_SOCKET_FOLDER}/kine"


class DataVolume(NamedTuple):
    """Holds a tenant's data inside its own pod. kine's container gets the mount and the variables."""

    volume: Document
    mount: Document
    variables: list[Document]


@dataclass(frozen=True)
class Storage:
    """Says how a pod reaches the tenant's storage. Each driver has a subclass, in its `rendering.py`."""

    datastore: str
    access: StoreAccess
    name: str
    """Names the database, bucket, folder or key prefix."""
    user: str
    overrides: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Maps each resource that is kept in another datastore to the endpoints of that."""
    uses_kine: ClassVar[bool] = True

    def kine_endpoint(self, password: str) -> str:
        """Returns the URL by which kine logs in to the datastore. `password` is that of the tenant's login."""
        raise NotImplementedError

    def api_server_flags(self) -> dict[str, str]:
        return {"etcd-servers": KINE_SOCKET}

    @property
    def compaction_interval(self) -> str:
        """Returns how often the API server compacts."""
        return f"{self.access.compaction_seconds * COMPACTION_STEP:g}s"

    def data_volume(self, blueprint: "Blueprint") -> DataVolume | None:
        return None

    @property
    def capabilities(self) -> Capabilities:
        return self.access.driver.capabilities

    def login(self, own_password: str) -> tuple[str, str]:
        """Returns the username and the password that the pod logs in with."""
        is_shared = self.capabilities.tenant_login == TenantLogin.SHARED
        return (self.access.username, self.access.password) if is_shared else (self.user, own_password)

    def client_certificate(self, own: Leaf | None) -> KeyPair | None:
        return own.pair if own else self.access.shared

    def has_client_certificate(self) -> bool:
        return bool(self.access.issuer or self.access.shared)


@dataclass(frozen=True)
class Blueprint:
    """Holds the effective spec, with what the control plane's row adds to it."""

    tenant_id: UUID
    namespace: str
    name: str
    spec: TenantControlPlaneSpec
    owner: Document
    storage: Storage
    pod_security: PodSecurity = PodSecurity.RESTRICTED
    node_ports: Mapping[str, int] = field(default_factory=dict)
    stopped: bool = False
    """If this is set there are no pods, whatever the spec says."""
    images: Document = field(default_factory=IMAGES.copy)
    probes_blocked: bool = False
    worker_cidrs: Sequence[str] = ()
    is_rehearsal: bool = False
    lacks_watch_progress: bool = False
    """This is no input of the pods, so that upgrading a datastore restarts no tenant."""

    @property
    def replicas(self) -> int:
        return 0 if self.stopped else self.spec.control_plane.deployment.replicas

    @property
    def addons(self) -> AddonsSpec:
        return self.spec.addons or AddonsSpec()

    @property
    def enabled_addons(self) -> set[str]:
        """Returns their keys under `spec.addons`."""
        return {field.alias or name for name, field in AddonsSpec.model_fields.items() if getattr(self.addons, name)}

    @property
    def port(self) -> int:
        return self.spec.network_profile.port

    @property
    def may_use_haproxy(self) -> bool:
        """A control plane that has pinned no such image gets one when it is refreshed or upgraded."""
        return HAPROXY in self.images and self.spec.network_profile.api_server_proxy is not False

    @property
    def proxy_hostname(self) -> str | None:
        return self.spec.proxy_hostname if self.may_use_haproxy else None

    @property
    def selector(self) -> dict[str, str]:
        return {NAME_LABEL: self.name}

    @property
    def service_name(self) -> str:
        return service_name(self.namespace, self.name)

    def url(self, host: str) -> str:
        return f"https://{host_port(host, self.port)}"

    def name_of(self, component: str) -> str:
        return f"{self.name}-{component}"

    def labels(self, component: str) -> dict[str, str]:
        return {
            **PROJECT,
            NAME_LABEL: self.name,
            COMPONENT_LABEL: component,
            TENANT_LABEL: str(self.tenant_id),
        }

    def metadata(self, component: str, name: str | None = None, extra: AdditionalMetadata | None = None) -> Document:
        return {
            "name": name or self.name,
            "namespace": self.namespace,
            "labels": (extra.labels if extra else {}) | self.labels(component),
            "ownerReferences": [self.owner],
        } | ({"annotations": extra.annotations} if extra and extra.annotations else {})


def service_name(namespace: str, name: str) -> str:
    """Returns a DNS name of the Service that is valid whatever the management cluster's domain is."""
    return f"{name}.{namespace}.svc"


def tenant_of(live: Document) -> str | None:
    tenant_id: str | None = live["metadata"].get("labels", {}).get(TENANT_LABEL)
    return tenant_id


def tenant_selector(tenant_id: UUID) -> str:
    return f"{TENANT_LABEL}={tenant_id}"

"""Describes a control plane as an adoption has found it on a management cluster."""

from dataclasses import dataclass
from uuid import UUID

from planeyard_core.control_planes.kamaji_pods import KamajiPods
from planeyard_core.manifests.resources import Asked
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Keys
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.spec.resource import RecordedTenant
from planeyard_core.spec.security import PodSecurity


@dataclass(frozen=True)
class Found:
    cluster_id: UUID
    resource: Document
    spec: TenantControlPlaneSpec
    """This is the resource's, without the flags that Kamaji has ignored."""
    asked: Asked | None
    """This is set if the resource owns the spec."""
    pod_security: PodSecurity
    shares_namespace: bool
    recorded: RecordedTenant | None
    """This is set if Planeyard has had the tenant before, and its database has forgotten that."""
    tenant_id: UUID | None
    keys: Keys
    datastore: str
    storage_name: str
    storage_user: str | None
    """This is None on a datastore where a tenant has no login of its own."""
    has_objects: bool
    storage_bytes: int
    """Only a tenant that is new to Planeyard is measured."""
    service: Document | None
    node_ports: dict[str, int]
    has_proxy: bool
    """Its pods have the sidecar that the proxies on its nodes dial, or would need none."""
    files: Files
    kamaji_pods: KamajiPods | None

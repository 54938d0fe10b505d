"""The two objects that come straight from the row: the namespace and the TenantControlPlane."""

from uuid import UUID

from planeyard_core.models.base import Document
from planeyard_core.models.resource import GROUP, KIND, VERSION
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_worker.render.blueprint import TENANT_LABEL


def render_namespace(tenant_id: UUID, namespace: str) -> Document:
    labels = {TENANT_LABEL: str(tenant_id), "pod-security.kubernetes.io/enforce": "restricted"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}


def render_resource(tenant_id: UUID, namespace: str, name: str, spec: TenantControlPlaneSpec) -> Document:
    return {
        "apiVersion": f"{GROUP}/{VERSION}",
        "kind": KIND,
        "metadata": {"name": name, "namespace": namespace, "labels": {TENANT_LABEL: str(tenant_id)}},
        "spec": spec.model_dump(mode="json", exclude_none=True),
    }


def owner_reference(resource: Document) -> Document:
    return {
        "apiVersion": resource["apiVersion"],
        "kind": resource["kind"],
        "name": resource["metadata"]["name"],
        "uid": resource["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }

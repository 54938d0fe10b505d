"""Kamaji-format manifests: what callers ask and are told, and a tenant written as one."""

import json
from typing import Literal
from uuid import UUID

from planeyard_core.datastores.schemas import DataStore
from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document, Input, Model
from planeyard_core.models.merge import merge
from planeyard_core.models.strict_yaml import write_yaml
from planeyard_core.models.text import Name
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.spec.merging.layers import with_id_placeholder
from planeyard_core.spec.merging.named_lists import REMOVALS
from planeyard_core.spec.resource import API_VERSION, KIND
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.schemas import Tenant

PROJECT_ANNOTATION = "planeyard.io/project"
# These annotations carry the settings of a tenant that the resource has no field for.
ANNOTATIONS = {
    "plan": "planeyard.io/plan",
    "podSecurity": "planeyard.io/pod-security",
    "storageQuota": "planeyard.io/storage-quota",
    "externalId": "planeyard.io/external-id",
    "deletionProtection": "planeyard.io/deletion-protection",
}

# This says where a manifest has each field of a request.
PLACES = {"name": "metadata.name", "labels": "metadata.labels"} | {
    setting: f"metadata.annotations.{key}" for setting, key in (ANNOTATIONS | {"project": PROJECT_ANNOTATION}).items()
}
Action = Literal["created", "updated", "unchanged"]
Format = Literal["yaml", "json"]


class ManifestOptions(Input):
    project: Name | None = None
    """Tenants are matched by this and their name. Unless given, their annotation's, the key's own, or `default`."""
    plan: Name | None = None
    """It wins over the annotation `planeyard.io/plan`."""
    pod_security: PodSecurity | None = None
    """It wins over the annotation `planeyard.io/pod-security`."""
    accept_client_restart: bool = False
    """For a change of `spec.dataStore`: move even if kubelets and other watchers will need a restart."""


class ExportOptions(Input):
    format: Format = "yaml"


class AppliedManifest(Model):
    kind: str
    name: str
    action: Action
    tenant: Tenant | None = None
    data_store: DataStore | None = None


class AppliedManifests(Changeable):
    items: list[AppliedManifest]
    warnings: list[str]


def exported_spec(effective: TenantControlPlaneSpec, own: Document, tenant_id: UUID) -> Document:
    """Returns the effective spec with the tenant's removals.

    Without those, applying it would bring back the plan's items.
    """
    return merge(with_id_placeholder(effective.document(), tenant_id), {REMOVALS: own.get(REMOVALS) or None})


def export_manifest(tenant: Tenant, files: Files, form: Format) -> str:
    """Writes the effective spec, so that the manifest means the same under another plan. Secrets are left out."""
    settings = {
        "plan": tenant.plan,
        "podSecurity": tenant.pod_security.value,
        "storageQuota": tenant.storage_quota,
        "externalId": tenant.external_id,
        "deletionProtection": "true" if tenant.deletion_protection else None,
    }
    metadata: Document = {"name": tenant.name} | ({"labels": tenant.labels} if tenant.labels else {})
    metadata["annotations"] = {ANNOTATIONS[name]: value for name, value in settings.items() if value}
    spec = exported_spec(tenant.effective_spec, tenant.spec.document(), tenant.id)
    documents = [
        {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec},
        *(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}} | content
            for name, content in sorted(files.contents()["configMaps"].items())
        ),
    ]
    if form == "json":
        whole = {"apiVersion": "v1", "kind": "List", "items": documents} if len(documents) > 1 else documents[0]
        return json.dumps(whole, indent=2) + "\n"
    note = f"# Secrets are not exported: {', '.join(sorted(files.secrets))}\n" if files.secrets else ""
    return note + write_yaml(documents)

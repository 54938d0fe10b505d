"""The bindings inside a tenant that give its admin kubeconfig and each credential their rights."""

from uuid import UUID

from planeyard_core.credentials.schemas import CredentialRole, credential_username
from planeyard_core.models.base import Document
from planeyard_worker.render.certificates import ADMIN_GROUP
from planeyard_worker.render.tenant_objects import parts

ACCESS_LABEL = "planeyard.io/access"

_CLUSTER_ROLES = {CredentialRole.ADMIN: "cluster-admin", CredentialRole.VIEWER: "view"}


def admin_binding() -> Document:
    return _binding(parts.group(ADMIN_GROUP), CredentialRole.ADMIN)


def credential_binding(credential_id: UUID, role: CredentialRole) -> Document:
    return _binding(parts.user(credential_username(credential_id)), role)


def credential_review(credential_id: UUID) -> Document:
    """Asks about something that both roles may do and a certificate alone may not."""
    return {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {
            "user": credential_username(credential_id),
            "resourceAttributes": {"verb": "list", "resource": "pods"},
        },
    }


def _binding(subject: Document, role: CredentialRole) -> Document:
    binding = parts.binding(subject["name"], _CLUSTER_ROLES[role], [subject])
    return parts.labelled(binding, {ACCESS_LABEL: role.value})

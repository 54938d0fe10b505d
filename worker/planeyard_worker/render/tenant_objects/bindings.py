"""The bindings inside a tenant that give its admin kubeconfig and each credential their rights."""

from uuid import UUID

from planeyard_core.credentials.schemas import CredentialRole, credential_username
from planeyard_core.models.base import Document
from planeyard_worker.render.certificates import ADMIN_GROUP
from planeyard_worker.render.tenant_objects import parts

ACCESS_LABEL = "planeyard.io/access"

_MONITORING = "planeyard:monitoring"
_CLUSTER_ROLES = {
    CredentialRole.ADMIN: "cluster-admin",
    CredentialRole.VIEWER: "view",
    CredentialRole.MONITORING: _MONITORING,
}


def admin_binding() -> Document:
    return _binding(parts.group(ADMIN_GROUP), CredentialRole.ADMIN)


def credential_binding(credential_id: UUID, role: CredentialRole) -> Document:
    return _binding(parts.user(credential_username(credential_id)), role)


def monitoring_role() -> Document:
    """Kubernetes' own `system:monitoring` would also open the kubelets' metrics and the health checks' details."""
    rule = {"nonResourceURLs": ["/metrics", "/metrics/resources", "/metrics/slis"], "verbs": ["get"]}
    return parts.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", _MONITORING, None, rules=[rule])


def credential_review(credential_id: UUID, role: CredentialRole) -> Document:
    """Asks about something that the role may do and a certificate alone may not."""
    question = (
        {"nonResourceAttributes": {"verb": "get", "path": "/metrics"}}
        if role == CredentialRole.MONITORING
        else {"resourceAttributes": {"verb": "list", "resource": "pods"}}
    )
    spec = {"user": credential_username(credential_id), **question}
    return {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}


def _binding(subject: Document, role: CredentialRole) -> Document:
    binding = parts.binding(subject["name"], _CLUSTER_ROLES[role], [subject])
    return parts.labelled(binding, {ACCESS_LABEL: role.value})

"""The kinds that Planeyard touches, and their paths. With a fixed table, no client needs API discovery."""

from dataclasses import dataclass
from urllib.parse import quote

from planeyard_core.models.base import Document
from planeyard_core.spec import resource


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        root = "apis" if "/" in self.api_version else "api"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"/{root}/{self.api_version}{scope}/{self.plural}" + (f"/{quote(name, safe=':')}" if name else "")


NAMESPACE = Kind("v1", "Namespace", "namespaces")
NODE = Kind("v1", "Node", "nodes")
POD = Kind("v1", "Pod", "pods")
SECRET = Kind("v1", "Secret", "secrets")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
EVENT = Kind("v1", "Event", "events")
VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes")
VOLUME_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
SERVICE = Kind("v1", "Service", "services")
SERVICE_CIDR = Kind("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets")
DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
ENDPOINTS = Kind("v1", "Endpoints", "endpoints")
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", "storageclasses")
INGRESS = Kind("networking.k8s.io/v1", "Ingress", "ingresses")
TLS_ROUTE = Kind("gateway.networking.k8s.io/v1", "TLSRoute", "tlsroutes")
GATEWAY = Kind("gateway.networking.k8s.io/v1", "Gateway", "gateways")
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
ROLE = Kind("rbac.authorization.k8s.io/v1", "Role", "roles")
ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings")
CLUSTER_ROLE = Kind("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles")
CLUSTER_ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings")
ADMISSION_POLICY = Kind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
ADMISSION_BINDING = Kind(
    "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"
)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
DATASTORE = Kind(resource.API_VERSION, resource.DATASTORE_KIND, resource.DATASTORE_PLURAL)
GENERATOR = Kind(resource.API_VERSION, resource.GENERATOR_KIND, resource.GENERATOR_PLURAL)
VALIDATING_WEBHOOKS = Kind(
    "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"
)
MUTATING_WEBHOOKS = Kind(
    "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"
)
ACCESS_REVIEW = Kind("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews")
TENANT_CONTROL_PLANE = Kind(resource.API_VERSION, resource.KIND, resource.PLURAL)

# These are rendered into a control plane's namespace. The Deployment is first, so that it is removed first.
RENDERED = (DEPLOYMENT, SERVICE, SECRET, CONFIG_MAP, NETWORK_POLICY, DISRUPTION_BUDGET, INGRESS, TLS_ROUTE)

_BY_NAME = {kind.name: kind for kind in list(globals().values()) if isinstance(kind, Kind)}


def kind_of(manifest: Document) -> Kind:
    return _BY_NAME[manifest["kind"]]


def path_of(manifest: Document) -> str:
    metadata = manifest["metadata"]
    return kind_of(manifest).path(metadata.get("namespace"), metadata["name"])

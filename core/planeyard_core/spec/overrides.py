"""Names the resources that a tenant can keep in another datastore, and the keys under which Kubernetes stores each."""

from typing import Annotated

from pydantic import AfterValidator, Field

from planeyard_core.models.text import StoreName
from planeyard_core.spec.part import Part

_STORED = {
    "": "configmaps endpoints events limitranges namespaces nodes persistentvolumeclaims persistentvolumes pods "
    "podtemplates replicationcontrollers resourcequotas secrets serviceaccounts services",
    "admissionregistration.k8s.io": "mutatingadmissionpolicies mutatingadmissionpolicybindings "
    "mutatingwebhookconfigurations validatingadmissionpolicies validatingadmissionpolicybindings "
    "validatingwebhookconfigurations",
    "apps": "controllerrevisions daemonsets deployments replicasets statefulsets",
    "autoscaling": "horizontalpodautoscalers",
    "batch": "cronjobs jobs",
    "certificates.k8s.io": "certificatesigningrequests",
    "coordination.k8s.io": "leases",
    "discovery.k8s.io": "endpointslices",
    "events.k8s.io": "events",
    "flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
    "networking.k8s.io": "ingressclasses ingresses ipaddresses networkpolicies servicecidrs",
    "node.k8s.io": "runtimeclasses",
    "policy": "poddisruptionbudgets",
    "rbac.authorization.k8s.io": "clusterrolebindings clusterroles rolebindings roles",
    "resource.k8s.io": "deviceclasses resourceclaims resourceclaimtemplates resourceslices",
    "scheduling.k8s.io": "priorityclasses",
    "storage.k8s.io": "csidrivers csinodes csistoragecapacities storageclasses volumeattachments "
    "volumeattributesclasses",
}
_IRREGULAR = {
    "/endpoints": ("services/endpoints",),
    "/nodes": ("minions",),
    "/replicationcontrollers": ("controllers",),
    # The records of which addresses and node ports are taken go where the Services go.
    "/services": ("services/specs", "ranges"),
    "networking.k8s.io/ingresses": ("ingress",),
    # These are the same objects as `/events`, whose override alone counts.
    "events.k8s.io/events": (),
}
KEY_PREFIXES = {
    f"{group}/{name}": tuple(f"{prefix}/".encode() for prefix in _IRREGULAR.get(f"{group}/{name}", (name,)))
    for group, names in _STORED.items()
    for name in names.split()
}


def _built_in(resource: str) -> str:
    if resource not in KEY_PREFIXES:
        raise ValueError("must be a built-in resource as group/plural, such as /events or coordination.k8s.io/leases")
    return resource


class DataStoreOverride(Part):
    resource: Annotated[str, Field(max_length=128), AfterValidator(_built_in)]
    """A built-in resource as `group/plural`, such as `/events`."""
    data_store: StoreName
    """An etcd with the same CA as the tenant's own datastore."""

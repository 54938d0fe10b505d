"""Reads the Pod Security level that a resource has from its namespace."""

from planeyard_core.spec.security import PodSecurity
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.render.resource import POD_SECURITY_LABEL


def pod_security_in(cluster: Applier, namespace: str) -> str:
    live = cluster.get(kinds.NAMESPACE.path(None, namespace)) or {"metadata": {}}
    return str(live["metadata"].get("labels", {}).get(POD_SECURITY_LABEL, PodSecurity.PRIVILEGED))

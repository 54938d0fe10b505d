"""Names the leaf certificates of a control plane, and the users that they stand for."""

from enum import StrEnum

from planeyard_core.pki.certificates import KeyPair, Subject

ADMIN_GROUP = "kubeadm:cluster-admins"
KONNECTIVITY_USER = "system:konnectivity-server"


class LeafName(StrEnum):
    API_SERVER = "apiserver"
    KUBELET_CLIENT = "apiserver-kubelet-client"
    FRONT_PROXY_CLIENT = "front-proxy-client"
    ADMIN = "admin"
    SUPER_ADMIN = "super-admin"
    CONTROLLER_MANAGER = "controller-manager"
    SCHEDULER = "scheduler"
    DATASTORE = "datastore"
    KONNECTIVITY = "konnectivity"
    PROXY = "apiserver-proxy"
    AUDIT_WEBHOOK = "audit-webhook"


CLIENTS = {
    LeafName.KUBELET_CLIENT: Subject("kube-apiserver-kubelet-client"),
    LeafName.ADMIN: Subject("kubernetes-admin", ADMIN_GROUP),
    LeafName.SUPER_ADMIN: Subject("kubernetes-super-admin", "system:masters"),
    LeafName.CONTROLLER_MANAGER: Subject("system:kube-controller-manager"),
    LeafName.SCHEDULER: Subject("system:kube-scheduler"),
}


IssuerAndSubject = tuple[KeyPair, Subject]

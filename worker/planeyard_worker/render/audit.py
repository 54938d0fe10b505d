"""Renders the API server's audit policy, and the kubeconfig by which it reaches the owner's webhook."""

import json

from planeyard_core.pki.certificates import KeyPair
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.spec.audit import AuditSpec, AuditWebhook
from planeyard_worker.render.certificates import CLIENTS, KONNECTIVITY_USER, LeafName

_READING = ["get", "list", "watch"]
_COMPONENTS = ("system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", KONNECTIVITY_USER)
_OWN_USERS = [*_COMPONENTS, CLIENTS[LeafName.SUPER_ADMIN].common_name]
_SYSTEM_GROUPS = ["system:nodes", "system:serviceaccounts:kube-system"]
_WITH_SECRETS = [
    {"group": "", "resources": ["secrets", "serviceaccounts/token"]},
    {"group": "authentication.k8s.io", "resources": ["tokenreviews"]},
]
_HEARTBEATS = [
    {"group": "coordination.k8s.io", "resources": ["leases"]},
    {"group": "", "resources": ["events", "nodes/status", "pods/status"]},
    {"group": "events.k8s.io", "resources": ["events"]},
    {"group": "authorization.k8s.io", "resources": ["subjectaccessreviews"]},
]


def audit_policy(audit: AuditSpec | None) -> str:
    """The first rule that matches decides. What an idle cluster does is left out, or it would push all else away."""
    rules = [
        {"level": "Metadata", "resources": _WITH_SECRETS},
        # A node's or a controller's `exec` is a read too, by its verb.
        {
            "level": "Metadata",
            "resources": [{"group": "", "resources": ["*/exec", "*/attach", "*/portforward", "*/proxy"]}],
        },
        {"level": "None", "nonResourceURLs": ["*"], "verbs": ["get", "head"]},
        *(
            {"level": "None", **who, **what}
            for who in ({"users": _OWN_USERS}, {"userGroups": _SYSTEM_GROUPS})
            for what in ({"verbs": _READING}, {"resources": _HEARTBEATS})
        ),
        {"level": audit.level if audit else "None"},
    ]
    head = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy"}
    return json.dumps(head | {"omitStages": ["RequestReceived"], "omitManagedFields": True, "rules": rules})


def webhook_kubeconfig(webhook: AuditWebhook, login: KeyPair) -> str:
    """The URL is the owner's text, and the template of the other kubeconfigs would put it into YAML unquoted."""
    cluster = {
        "server": webhook.url,
        **({"certificate-authority-data": encode(webhook.ca_bundle)} if webhook.ca_bundle else {}),
    }
    user = {"client-certificate-data": encode(login.certificate), "client-key-data": encode(login.private_key)}
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "audit", "cluster": cluster}],
            "users": [{"name": "audit", "user": user}],
            "contexts": [{"name": "audit", "context": {"cluster": "audit", "user": "audit"}}],
            "current-context": "audit",
        }
    )

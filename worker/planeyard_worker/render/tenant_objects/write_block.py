"""An admission policy inside a tenant that refuses some kinds of write. The tenant's own admin can remove it."""

from collections.abc import Mapping

from planeyard_core.models.base import Document
from planeyard_worker.render.blueprint import PROJECT
from planeyard_worker.render.certificates import CLIENTS, KONNECTIVITY_USER, LeafName

WRITE_BLOCK = "planeyard-write-block"

_API = "admissionregistration.k8s.io/v1"
# The control plane has to keep running, credentials have to work, and nodes have to stay Ready.
_EXEMPT = ["system:apiserver", KONNECTIVITY_USER] + [
    CLIENTS[leaf].common_name for leaf in (LeafName.SUPER_ADMIN, LeafName.CONTROLLER_MANAGER, LeafName.SCHEDULER)
]
_NODE_RENEWALS = (
    "request.kind.kind in ['Lease', 'CertificateSigningRequest'] && 'system:nodes' in request.userInfo.groups"
)
# `*` matches no subresource. A status stays writable, or every node would turn NotReady.
_SUBRESOURCE_RULES = {
    "UPDATE": {"resources": ["*/scale", "pods/resize", "pods/ephemeralcontainers"], "operations": ["UPDATE"]},
    "DELETE": {"resources": ["pods/eviction"], "operations": ["CREATE"]},
}
_EFFECT = "(request.kind.kind == 'Eviction' ? 'DELETE' : request.operation)"


def render_write_block(refusals: Mapping[str, str]) -> list[Document]:
    """`refusals` has the message for each of CREATE, UPDATE and DELETE that is blocked."""
    metadata = {"name": WRITE_BLOCK, "labels": PROJECT}
    everywhere = {"apiGroups": ["*"], "apiVersions": ["*"]}
    rules = [everywhere | {"resources": ["*"], "operations": sorted(refusals)}]
    rules += (everywhere | rule for operation, rule in _SUBRESOURCE_RULES.items() if operation in refusals)
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": rules},
        "matchConditions": [
            {"name": "not-the-control-plane", "expression": f"!(request.userInfo.username in {_EXEMPT})"},
            {"name": "not-node-upkeep", "expression": f"!({_NODE_RENEWALS})"},
        ],
        "validations": [
            {"expression": f"{_EFFECT} != '{operation}'", "message": message, "reason": "Forbidden"}
            for operation, message in sorted(refusals.items())
        ],
    }
    binding = {"policyName": WRITE_BLOCK, "validationActions": ["Deny"]}
    return [
        {"apiVersion": _API, "kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": policy},
        {"apiVersion": _API, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": binding},
    ]

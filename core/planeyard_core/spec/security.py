"""Builds the security contexts of a control plane's pod, by merging the spec's over ours."""

from enum import StrEnum

from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.spec.deployment import DeploymentSpec
from planeyard_core.spec.reserved import API_SERVER, Program

_NOBODY = 65534
_IDENTITY: Document = {
    "runAsNonRoot": True,
    "runAsUser": _NOBODY,
    "runAsGroup": _NOBODY,
    "seccompProfile": {"type": "RuntimeDefault"},
}


class PodSecurity(StrEnum):
    RESTRICTED = "restricted"
    BASELINE = "baseline"
    PRIVILEGED = "privileged"


def pod_context(deployment: DeploymentSpec, level: PodSecurity) -> Document:
    """Returns the pod's context. Below `restricted`, sidecars run as their images say, since many need to be root."""
    given = deployment.pod_security_context or {}
    ours: Document = {"fsGroup": _NOBODY} | (_IDENTITY if level == PodSecurity.RESTRICTED else {})
    if given.get("runAsUser") == 0:
        ours.pop("runAsNonRoot", None)
    return ours | given


def kine_context(deployment: DeploymentSpec) -> Document:
    return socket_server_context(deployment, deployment.kine.get("securityContext"))


def socket_server_context(deployment: DeploymentSpec, given: Document | None) -> Document:
    """Returns the context of a sidecar that serves a socket.

    Only its owner can open that, so the user is the API server's.
    """
    ours = merge(container_context(deployment, API_SERVER), {"capabilities": {"add": None}})
    return merge(ours, given or {})


def container_context(deployment: DeploymentSpec, component: Program) -> Document:
    pod = deployment.pod_security_context or {}
    given = getattr(deployment.container_security_contexts, component.attribute) or {}
    ours = {key: value for key, value in _IDENTITY.items() if key not in pod}
    ours |= {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
    if _mounts_host_path(deployment, component) and not (pod | given).keys() & {"runAsUser", "runAsNonRoot"}:
        # A kubelet gives a host's folder to no other user, whatever the pod's fsGroup is.
        ours = merge(ours, {"runAsUser": 0, "runAsNonRoot": None, "capabilities": {"add": ["DAC_OVERRIDE"]}})
    # Kubernetes refuses root with runAsNonRoot, and privileged without allowPrivilegeEscalation, as contradictions.
    if (pod | given).get("runAsUser") == 0:
        ours.pop("runAsNonRoot", None)
    if given.get("privileged"):
        del ours["allowPrivilegeEscalation"]
    context = merge(ours, given)
    added = context["capabilities"].get("add", [])
    if component == API_SERVER and "NET_BIND_SERVICE" not in added:
        # Upstream's binary carries this as a file capability, and cannot be executed without it.
        context = merge(context, {"capabilities": {"add": [*added, "NET_BIND_SERVICE"]}})
    return context


def _mounts_host_path(deployment: DeploymentSpec, component: Program) -> bool:
    on_host = {volume["name"] for volume in deployment.additional_volumes if "hostPath" in volume}
    return any(mount["name"] in on_host for mount in getattr(deployment.additional_volume_mounts, component.attribute))

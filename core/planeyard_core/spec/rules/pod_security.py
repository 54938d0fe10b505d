"""Applies Kubernetes' Pod Security Standards before a spec is stored. A test compares this with real admission."""

from collections.abc import Iterator
from typing import NamedTuple

from planeyard_core.errors import FieldError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.spec import TenantControlPlaneSpec, reserved
from planeyard_core.spec.deployment import DeploymentSpec
from planeyard_core.spec.rules.common import DEPLOYMENT, KONNECTIVITY
from planeyard_core.spec.rules.pod import added_containers
from planeyard_core.spec.security import (
    PodSecurity,
    container_context,
    kine_context,
    pod_context,
    socket_server_context,
)

_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced",
    *(f"net.ipv4.{name}" for name in ("ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start")),
    *(f"net.ipv4.{name}" for name in ("ping_group_range", "tcp_syncookies", "tcp_fin_timeout", "tcp_rmem", "tcp_wmem")),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_RESTRICTED_VOLUMES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
}
_HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")
_APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"


class _Breach(NamedTuple):
    field: str
    remedy: str
    allowed_at: PodSecurity = PodSecurity.PRIVILEGED


def pod_security_faults(spec: TenantControlPlaneSpec, level: PodSecurity) -> Iterator[FieldError]:
    if level == PodSecurity.PRIVILEGED:
        return
    deployment = spec.control_plane.deployment
    breaches = list(_breaches(deployment, pod_context(deployment, level)))
    if spec.konnectivity and (given := spec.konnectivity.server.security_context):
        path = f"{KONNECTIVITY}.server.securityContext"
        breaches += _context_breaches(path, socket_server_context(deployment, given))
    for field, remedy, allowed_at in breaches:
        if allowed_at != level:
            otherwise = f"or an admin can set podSecurity to '{allowed_at}'"
            yield FieldError(field, f"{remedy} under the Pod Security level '{level}'; {otherwise}")


def _breaches(deployment: DeploymentSpec, pod: Document) -> Iterator[_Breach]:
    yield from _shared_breaches(f"{DEPLOYMENT}.podSecurityContext", pod)
    for index, sysctl in enumerate(pod.get("sysctls", ())):
        if sysctl["name"] not in _SAFE_SYSCTLS:
            yield _Breach(f"{DEPLOYMENT}.podSecurityContext.sysctls[{index}].name", "must be a safe sysctl")
    for key, value in deployment.pod_additional_metadata.annotations.items():
        if key.startswith(_APPARMOR_ANNOTATION) and value.partition("/")[0] not in ("", "runtime", "localhost"):
            yield _Breach(f"{DEPLOYMENT}.podAdditionalMetadata.annotations.{key}", "must name a profile")
    for index, volume in enumerate(deployment.additional_volumes):
        for source in sorted(volume.keys() - {"name"} - _RESTRICTED_VOLUMES):
            allowed_at = PodSecurity.PRIVILEGED if source == "hostPath" else PodSecurity.BASELINE
            yield _Breach(f"{DEPLOYMENT}.additionalVolumes[{index}].{source}", "cannot be used", allowed_at)
    for component in reserved.PROGRAMS:
        path = f"{DEPLOYMENT}.containerSecurityContexts.{component.field}"
        yield from _context_breaches(path, container_context(deployment, component))
    for path, container in added_containers(deployment).items():
        context = container.get("securityContext", {})
        if container["name"] == reserved.KINE:
            context = kine_context(deployment)
        yield from _context_breaches(f"{path}.securityContext", context)
        yield from _host_breaches(path, container)


def _shared_breaches(path: str, context: Document) -> Iterator[_Breach]:
    """Checks the fields that both a pod and a container can set."""
    for profile in ("seccompProfile", "appArmorProfile"):
        if at_path(context, f"{profile}.type") == "Unconfined":
            yield _Breach(f"{path}.{profile}.type", "must be RuntimeDefault or Localhost")
    selinux = context.get("seLinuxOptions", {})
    if selinux.get("type", "") not in _SELINUX_TYPES or selinux.get("user") or selinux.get("role"):
        yield _Breach(f"{path}.seLinuxOptions", "can set only the level and a container type")
    if at_path(context, "windowsOptions.hostProcess"):
        yield _Breach(f"{path}.windowsOptions.hostProcess", "must be false")
    if context.get("runAsUser") == 0:
        yield _Breach(f"{path}.runAsUser", "cannot be 0", PodSecurity.BASELINE)
    if context.get("runAsNonRoot") is False:
        yield _Breach(f"{path}.runAsNonRoot", "must be true", PodSecurity.BASELINE)


def _context_breaches(path: str, context: Document) -> Iterator[_Breach]:
    yield from _shared_breaches(path, context)
    if context.get("privileged"):
        yield _Breach(f"{path}.privileged", "must be false")
    if context.get("procMount") == "Unmasked":
        yield _Breach(f"{path}.procMount", "must be Default")
    if context.get("allowPrivilegeEscalation") is not False:
        yield _Breach(f"{path}.allowPrivilegeEscalation", "must be set to false", PodSecurity.BASELINE)
    capabilities = context.get("capabilities", {})
    if "ALL" not in capabilities.get("drop", ()):
        yield _Breach(f"{path}.capabilities.drop", "must be set to [ALL]", PodSecurity.BASELINE)
    for index, name in enumerate(capabilities.get("add", ())):
        if name != "NET_BIND_SERVICE":
            allowed_at = PodSecurity.BASELINE if name in _BASELINE_CAPABILITIES else PodSecurity.PRIVILEGED
            yield _Breach(f"{path}.capabilities.add[{index}]", "cannot be added", allowed_at)


def _host_breaches(path: str, container: Document) -> Iterator[_Breach]:
    for index, port in enumerate(container.get("ports", ())):
        if port.get("hostPort"):
            yield _Breach(f"{path}.ports[{index}].hostPort", "must be left out")
    for field in (f"{handler}.{action}.host" for handler in _HANDLERS for action in ("httpGet", "tcpSocket")):
        if at_path(container, field):
            yield _Breach(f"{path}.{field}", "must be left out")

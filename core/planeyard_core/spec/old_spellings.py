"""Turns what earlier versions of Kamaji took into today's fields, with a warning for each."""

from contextlib import suppress
from ipaddress import ip_interface
from typing import Any

from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested

_KONNECTIVITY = "addons.konnectivity"
_MOVED = {
    f"{_KONNECTIVITY}.proxyPort": [f"{_KONNECTIVITY}.server.port"],
    f"{_KONNECTIVITY}.serverImage": [f"{_KONNECTIVITY}.server.image"],
    f"{_KONNECTIVITY}.resources": [f"{_KONNECTIVITY}.server.resources"],
    f"{_KONNECTIVITY}.agent.agentImage": [f"{_KONNECTIVITY}.agent.image"],
    f"{_KONNECTIVITY}.agentImage": [f"{_KONNECTIVITY}.agent.image"],
    f"{_KONNECTIVITY}.version": [f"{_KONNECTIVITY}.server.version", f"{_KONNECTIVITY}.agent.version"],
    "writePermissions.blockCreate": ["writePermissions.blockCreation"],
    "writePermissions.blockDelete": ["writePermissions.blockDeletion"],
}
_DROPPED = [f"{_KONNECTIVITY}.{name}" for name in ("proxyHost", "serviceType", "allowAddressAsExternalIP")]
UNSET_IF_ZERO = ("networkProfile.port", f"{_KONNECTIVITY}.server.port", "kubernetes.kubelet.preferredAddressTypes")
_SWITCHED = ("addons.coreDNS", "addons.kubeProxy", "controlPlane.ingress")


class Modernized:
    def __init__(self, spec: Document, name: str, namespace: str) -> None:
        # A Kubernetes API server drops nulls too.
        self.spec = merge({}, spec)
        self.warnings: list[str] = []
        self._drop_zero_values()
        self._mask_ranges()
        for path in _SWITCHED:
            self._switch(path)
        for path in _DROPPED:
            self._take(path, "it was dropped, since konnectivity shares the main Service")
        for old, places in _MOVED.items():
            if (value := self._take(old, f"write {' and '.join(f'spec.{new}' for new in places)}")) is not None:
                for new in places:
                    self._set_unless_given(new, value)
        self._domain(name, namespace)
        self._image_override()

    def _drop_zero_values(self) -> None:
        """A Go client writes 0 for a port, and an empty list, where it has set nothing."""
        for path in (*UNSET_IF_ZERO, "dataStoreOverrides"):
            if (value := at_path(self.spec, path)) == [] or (type(value) is int and value == 0):
                self.spec = merge(self.spec, nested(path, None))
        path = "controlPlane.service.additionalPorts"
        if isinstance(ports := at_path(self.spec, path), list):
            ports = [merge(port, {"targetPort": None}) if at_path(port, "targetPort") == 0 else port for port in ports]
            self.spec = merge(self.spec, nested(path, ports))

    def _mask_ranges(self) -> None:
        """Go reads 10.244.0.0/12 as 10.240.0.0/12."""
        for path in (f"networkProfile.{kind}Cidr{ending}" for kind in ("pod", "service") for ending in ("", "s")):
            given = at_path(self.spec, path)
            masked = [_masked(one) for one in given] if isinstance(given, list) else _masked(given)
            if masked != given:
                self.spec = merge(self.spec, nested(path, masked))
                self.warnings.append(f"spec.{path} does not start at a range's first address; it is read as {masked}")

    def _take(self, path: str, advice: str) -> Any:
        value = at_path(self.spec, path)
        if value is not None:
            self.spec = merge(self.spec, nested(path, None))
            self.warnings.append(f"spec.{path} is an old spelling; {advice}")
        return value

    def _set_unless_given(self, path: str, value: Any) -> None:
        parent = at_path(self.spec, path.rpartition(".")[0])
        if at_path(self.spec, path) in (None, "") and isinstance(parent, dict | None):
            self.spec = merge(self.spec, nested(path, value))

    def _switch(self, path: str) -> None:
        enabled = self._take(f"{path}.enabled", f"spec.{path} is on if it is present")
        if not isinstance(enabled, bool | None):
            raise InvalidError.at(f"spec.{path}.enabled", "must be true or false")
        if enabled is False:
            self.spec = merge(self.spec, nested(path, None))

    def _domain(self, name: str, namespace: str) -> None:
        domain = self._take("networkProfile.domain", "write certSANs, and the hostname of the ingress")
        if not isinstance(domain, str | None):
            raise InvalidError.at("spec.networkProfile.domain", "must be a DNS name")
        if not domain:
            return
        names = at_path(self.spec, "networkProfile.certSANs") or []
        if isinstance(names, list) and f"{name}.{domain}" not in names:
            self.spec = merge(self.spec, nested("networkProfile.certSANs", [*names, f"{name}.{domain}"]))
        if at_path(self.spec, "controlPlane.ingress") is not None:
            self._set_unless_given("controlPlane.ingress.hostname", f"{name}.{namespace}.{domain}")

    def _image_override(self) -> None:
        path = "addons.kubeProxy"
        if image := self._take(f"{path}.imageOverride", "write imageRepository and imageTag"):
            repository, _, rest = str(image).rpartition("/")
            name, _, tag = rest.partition(":")
            if not repository or name != "kube-proxy":
                raise InvalidError.at(f"spec.{path}.imageOverride", "must look like <repository>/kube-proxy:<tag>")
            self._set_unless_given(f"{path}.imageRepository", repository)
            self._set_unless_given(f"{path}.imageTag", tag or "latest")


def _masked(text: Any) -> Any:
    with suppress(ValueError):
        if isinstance(text, str) and (given := ip_interface(text)).ip != given.network.network_address:
            return str(given.network)
    return text

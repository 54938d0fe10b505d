"""Decides what a member may set in a tenant. A plan chooses from a fixed list, so no plan can give away the cluster.

The documents here are a tenant's own settings, without its plan's.
"""

from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import reduce
from typing import Any

from planeyard_core.errors import FieldError
from planeyard_core.models.base import Document, clip
from planeyard_core.models.merge import at_path, merge

Path = tuple[str, ...]


class MemberField(StrEnum):
    VERSION = "spec.kubernetes.version"
    ADMISSION_CONTROLLERS = "spec.kubernetes.admissionControllers"
    KUBELET = "spec.kubernetes.kubelet"
    REPLICAS = "spec.controlPlane.deployment.replicas"
    CERT_SANS = "spec.networkProfile.certSANs"
    CLUSTER_DOMAIN = "spec.networkProfile.clusterDomain"
    SERVICE_CIDRS = "spec.networkProfile.serviceCidrs"
    POD_CIDRS = "spec.networkProfile.podCidrs"
    DNS_SERVICE_IPS = "spec.networkProfile.dnsServiceIPs"
    SOURCE_RANGES = "spec.networkProfile.loadBalancerSourceRanges"
    CORE_DNS = "spec.addons.coreDNS"
    KUBE_PROXY = "spec.addons.kubeProxy"
    KONNECTIVITY = "spec.addons.konnectivity"
    OIDC = "spec.authentication.oidc"
    AUDIT = "spec.audit"
    BACKUP_SCHEDULE = "backupSchedule"
    REGION = "region"
    MAINTENANCE_WINDOW = "maintenanceWindow"
    AUTO_UPGRADE = "autoUpgrade"


# Of an addon, a member may set only these: not its images, its flags or its part on the management cluster.
_ONLY = {
    MemberField.CORE_DNS: ("enabled", "replicas", "corefile"),
    MemberField.KUBE_PROXY: ("enabled", "configuration"),
    MemberField.KONNECTIVITY: (
        "enabled",
        *(f"agent.{name}" for name in ("mode", "replicas", "hostNetwork", "tolerations", "resources")),
    ),
}
_OLDER_NAMES = {field: [field.removesuffix("s")] for field in (MemberField.SERVICE_CIDRS, MemberField.POD_CIDRS)}
_ALWAYS = ("name", "project", "plan", "labels", "deletionProtection")
# These objects mean nothing while they are empty. Others do: `ingress: {}` turns a plan's gateway off.
_GROUPING_OBJECTS = {
    *("spec", "spec.kubernetes", "spec.networkProfile", "spec.addons", "spec.authentication", "spec.controlPlane"),
    *("spec.controlPlane.deployment", "spec.controlPlane.service", "files", "files.configMaps", "files.secrets"),
}
# These cannot be taken back once they are set, so they stay when the tenant changes its plan.
_LASTING = (
    *(MemberField.VERSION, MemberField.CLUSTER_DOMAIN),
    *(MemberField.SERVICE_CIDRS, MemberField.POD_CIDRS, MemberField.DNS_SERVICE_IPS),
)


class Allowance:
    def __init__(self, fields: Collection[str]) -> None:
        self._fields = fields
        names = list(_ALWAYS)
        for field in map(MemberField, fields):
            names += [f"{field}.{part}" for part in _ONLY.get(field, ())] or [field, *_OLDER_NAMES.get(field, ())]
        self._paths = [tuple(name.split(".")) for name in names]

    def faults(self, before: Document, after: Document, earlier: "Allowance | None") -> Iterator[FieldError]:
        """Yields each change that a member may not make.

        `earlier` is the allowance of the plan being left. A field that only that plan allowed may be removed, and has
        to be.
        """
        old, new = dict(_leaves(before)), dict(_leaves(after))
        for path, value in (old | new).items():
            if self._allows(path, value):
                continue
            may_go = earlier is not None and earlier._allows(path, value) and path not in new
            if old.get(path) != new.get(path) and not may_go:
                choices = ", ".join(self._fields) or "nothing but labels and deletionProtection"
                yield FieldError(_name(path), f"is the provider's to set; this plan lets you set {choices}")
            elif path in new and self._is_stranded(path, value, earlier):
                yield FieldError(_name(path), "cannot be set on the new plan; remove it in the same request")

    def without_empty_parents(self, before: Document, after: Document, earlier: "Allowance | None") -> Document:
        """Drops the objects that a change of plan has just emptied. An empty addon would still mean "on"."""
        old = dict(_leaves(before))
        emptied = [path for path, value in _leaves(after) if value == {} and path not in old]
        return _document({p: v for p, v in _leaves(after) if not (p in emptied and self._is_stranded(p, v, earlier))})

    def part_of(self, settings: Document) -> Document:
        return _document({path: value for path, value in _leaves(settings) if self._allows(path, value)})

    def restated(self, own: Document, wanted: Document, in_force: Document, earlier: "Allowance | None") -> Document:
        """Returns a tenant's own settings after a member's manifest, which spells everything out.

        A value that only repeats what is in force is not taken as set, and what the provider has set stays.
        """
        old = dict(_leaves(own))
        kept = {p: v for p, v in old.items() if not (self._allows(p, v) or self._is_stranded(p, v, earlier))}
        for path, value in _leaves(wanted):
            current = reduce(_at_key, path, in_force)
            is_repeated = current == value or (value == {} and isinstance(current, dict))
            if path in old or not is_repeated:
                kept[path] = value
        return _document(kept)

    def addons_of(self, plan_spec: Document) -> Document:
        """Returns a spec with only those of the plan's addons that a member can turn off."""
        addons = at_path(plan_spec, "addons") or {}
        return {"addons": {name: addon for name, addon in addons.items() if f"spec.addons.{name}" in self._fields}}

    def _is_stranded(self, path: Path, value: Any, earlier: "Allowance | None") -> bool:
        was_allowed = earlier is not None and earlier._allows(path, value)
        return was_allowed and not (self._allows(path, value) or Allowance(_LASTING)._allows(path, value))

    def _allows(self, path: Path, value: Any) -> bool:
        return any(path[: len(one)] == one or (value == {} and one[: len(path)] == path) for one in self._paths)


def _at_key(document: Any, key: str) -> Any:
    return document.get(key) if isinstance(document, dict) else None


def _leaves(document: Document, above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, value in document.items():
        path = (*above, key)
        if isinstance(value, dict) and (value or ".".join(path) in _GROUPING_OBJECTS):
            yield from _leaves(value, path)
        elif value is not None:
            yield path, value


def _document(leaves: dict[Path, Any]) -> Document:
    return merge({}, *(reduce(lambda inner, key: {key: inner}, path[::-1], value) for path, value in leaves.items()))


def _name(path: Path) -> str:
    return ".".join(map(clip, path))

"""Repeats what Kubernetes checks in its own types beyond their schema, for the faults that people often make."""

import re
from collections.abc import Callable
from typing import Any

from planeyard_core.models.base import Document
from planeyard_core.models.text import is_port_name

_POD_FIELD = r"metadata\.(name|namespace|uid|(labels|annotations)(\['.+'\])?)|spec\.(nodeName|serviceAccountName)"
_POD_FIELD += r"|status\.(host|pod)IPs?"

Rule = tuple[Callable[[Any], object], str]


def _is_port(port: int | str) -> bool:
    return is_port_name(port) if isinstance(port, str) else 1 <= port <= 65535


def _has_fitting_values(term: Document) -> bool:
    return bool(term.get("values")) != (term["operator"] in ("Exists", "DoesNotExist"))


_MODE: Rule = (lambda mode: 0 <= mode <= 0o777, "must be from 0 to 511; in YAML, write octal with a zero, as 0644")
_PORT: Rule = (_is_port, "must be a number from 1 to 65535, not in quotes, or the name of a port")
_WEIGHT: Rule = (lambda weight: 1 <= weight <= 100, "must be from 1 to 100")
_PATH: Rule = (lambda path: path[:1] not in "/" and ".." not in path.split("/"), "must be a relative path with no '..'")
_NOT_NEGATIVE: Rule = (lambda number: number >= 0, "cannot be negative")
_VALUES: Rule = (
    _has_fitting_values,
    "must have values, unless the operator is Exists or DoesNotExist, which take none",
)
_PROFILE: Rule = (
    lambda profile: (profile["type"] == "Localhost") == bool(profile.get("localhostProfile")),
    "must have a localhostProfile if its type is Localhost, and only then",
)

# A key is a field's name, alone or after the name of its type.
FIELD_RULES: dict[str, Rule] = {
    **dict.fromkeys(("defaultMode", "mode"), _MODE),
    **dict.fromkeys(("HTTPGetAction.port", "TCPSocketAction.port", "GRPCAction.port"), _PORT),
    **dict.fromkeys(("KeyToPath.path", "DownwardAPIVolumeFile.path"), _PATH),
    **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup", "initialDelaySeconds", "periodSeconds"), _NOT_NEGATIVE),
    "weight": _WEIGHT,
    "fieldPath": (
        lambda path: re.fullmatch(_POD_FIELD, path),
        "must be a field that pods expose, such as metadata.name",
    ),
}
TYPE_RULES: dict[str, Rule] = {
    **dict.fromkeys(("NodeSelectorRequirement", "LabelSelectorRequirement"), _VALUES),
    **dict.fromkeys(("SeccompProfile", "AppArmorProfile"), _PROFILE),
    "EnvFromSource": (lambda source: len(source.keys() - {"prefix"}) == 1, "must have a configMapRef or a secretRef"),
}


def enforcing(rule: Rule) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not rule[0](value):
            raise ValueError(rule[1])
        return value

    return check

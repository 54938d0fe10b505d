"""Reads `extraArgs` the way that Kubernetes' programs will."""

import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from planeyard_core.models.base import Document
from planeyard_core.spec.deployment import DeploymentSpec

EVERY_ADDRESS = ("0.0.0.0", "::")


class Flag(NamedTuple):
    position: int
    name: str
    """The name is empty for an item that is neither a flag nor the value of one."""
    value: str | None


def parse_flags(arguments: Sequence[str]) -> list[Flag]:
    flags: list[Flag] = []
    for position, argument in enumerate(arguments):
        if argument.startswith("-"):
            name, equals, value = argument.lstrip("-").partition("=")
            # The programs take an underscore for a dash.
            flags.append(Flag(position, name.replace("_", "-"), value if equals else None))
        elif flags and flags[-1].name and flags[-1].value is None:
            flags[-1] = flags[-1]._replace(value=argument)
        else:
            flags.append(Flag(position, "", None))
    return flags


def flag_values(arguments: Sequence[str]) -> dict[str, str]:
    """Returns the last value of each flag. A flag that is given with no value is true."""
    return {flag.name: "true" if flag.value is None else flag.value for flag in parse_flags(arguments)}


def plain_path(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def audit_log_folder(deployment: DeploymentSpec) -> str | None:
    """Returns the folder that needs a volume, if the audit log would otherwise fall on the read-only root."""
    log = _audit_log(deployment)
    return str(log.parent) if log and audit_log_mount(deployment) is None else None


def audit_log_mount(deployment: DeploymentSpec) -> Document | None:
    """Returns the innermost of the spec's mounts that the audit log is on."""
    log, mounts = _audit_log(deployment), deployment.additional_volume_mounts.api_server
    around = [mount for mount in mounts if log and log.is_relative_to(plain_path(mount["mountPath"]))]
    return max(around, key=lambda mount: len(plain_path(mount["mountPath"])), default=None)


def _audit_log(deployment: DeploymentSpec) -> PurePosixPath | None:
    path = flag_values(deployment.extra_args.api_server).get("audit-log-path")
    return None if not path or path == "-" or path.startswith("/dev/") else PurePosixPath(plain_path(path))

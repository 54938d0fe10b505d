"""Reads `extraArgs` the way that Kubernetes' programs will."""

import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from planeyard_core.models.spec.deployment import DeploymentSpec

EVERY_ADDRESS = ("0.0.0.0", "::")


class Flag(NamedTuple):
    position: int
    name: str
    """Empty for an item that is neither a flag nor the value of one."""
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
    """The last value of each flag. One given bare is true."""
    return {flag.name: "true" if flag.value is None else flag.value for flag in parse_flags(arguments)}


def plain_path(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def audit_log_folder(deployment: DeploymentSpec) -> str | None:
    """The folder that needs a volume, if the audit log would otherwise fall on the read-only root."""
    path = flag_values(deployment.extra_args.api_server).get("audit-log-path")
    if not path or path == "-" or path.startswith("/dev/"):
        return None
    log = PurePosixPath(plain_path(path))
    mounts = deployment.additional_volume_mounts.api_server
    return None if any(log.is_relative_to(plain_path(mount["mountPath"])) for mount in mounts) else str(log.parent)

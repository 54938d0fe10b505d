"""Lists the flags that Kamaji sets itself, and silently leaves out of `extraArgs`."""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.spec import reserved

_DEPLOYMENT = "controlPlane.deployment.extraArgs"
_IGNORED = {
    f"{_DEPLOYMENT}.apiServer": reserved.API_SERVER.fixed_flags
    - {"endpoint-reconciler-type", "etcd-servers-overrides"},
    f"{_DEPLOYMENT}.scheduler": reserved.SCHEDULER.fixed_flags - {"secure-port"},
    f"{_DEPLOYMENT}.kine": {"endpoint"},
    "addons.konnectivity.server.extraArgs": reserved.KONNECTIVITY_FLAGS,
}


def without_ignored_flags(spec: Document) -> tuple[Document, list[str]]:
    """Returns the spec as Kamaji has run it, and the flags that it has lost."""
    lost = []
    for path, names in _IGNORED.items():
        given = at_path(spec, path) or []
        if ignored := [one for one in given if one.partition("=")[0].removeprefix("--") in names]:
            lost += [one.partition("=")[0] for one in ignored]
            spec = merge(spec, nested(path, [one for one in given if one not in ignored] or None))
    return spec, lost

"""An addon is on if a layer names it, unless that layer or a higher one says `enabled: false`.

An effective spec has no switches: as in Kamaji, what is off is absent.
"""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.spec.addons import AddonsSpec

_PATHS = [f"addons.{name}" for name in AddonsSpec.wire_names()]
_OFF = {"enabled": False}


def overruled_switches(upper: Document) -> list[str]:
    """Returns the paths of the `enabled` switches that `upper` overrules in the layers below it."""
    return [f"{path}.enabled" for path in _PATHS if isinstance(at_path(upper, path), dict)]


def without_switches(spec: Document) -> Document:
    spec = merge(spec, *(nested(f"{p}.enabled" if _is_on(spec, p) else p, None) for p in _PATHS))
    return spec if spec["addons"] else merge(spec, {"addons": None})


def with_only_its_own_addons(spec: Document, plan: Document) -> Document:
    """Turns off each addon of the plan that the spec leaves out, since in a manifest an absent addon is off."""
    return merge(spec, *(nested(path, _OFF) for path in _PATHS if _is_on(plan, path) and at_path(spec, path) is None))


def patched(settings: Document, patch: Document, plan: Document) -> Document:
    """Applies a merge patch to a tenant's settings. Naming an addon turns it on, and null turns it off."""
    given, result = at_path(patch, "spec.addons"), merge(settings, patch)
    for name, value in given.items() if isinstance(given, dict) else ():
        path = f"spec.addons.{name}"
        if value is None:
            result = merge(result, nested(path, _OFF)) if _is_on(plan, f"addons.{name}") else result
        elif _only_removes(value):
            result = merge(result, nested(path, None)) if at_path(settings, path) is None else result
        elif isinstance(value, dict) and "enabled" not in value:
            result = merge(result, nested(f"{path}.enabled", None))
    return result


def _only_removes(patch: object) -> bool:
    return isinstance(patch, dict) and bool(patch) and all(v is None or _only_removes(v) for v in patch.values())


def _is_on(spec: Document, path: str) -> bool:
    return at_path(spec, path) is not None and at_path(spec, f"{path}.enabled") is not False

"""An addon is on if a layer names it, unless that layer or a higher one says `enabled: false`.

An effective spec has no switches: as in Kamaji, what is off is absent.
"""

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.models.spec.addons import AddonsSpec

_PATHS = [f"addons.{name}" for name in AddonsSpec.wire_names()]
_OFF = {"enabled": False}


def overruled_switches(upper: Document) -> list[str]:
    """Those of the layers below."""
    return [f"{path}.enabled" for path in _PATHS if isinstance(at_path(upper, path), dict)]


def without_switches(spec: Document) -> Document:
    spec = merge(spec, *(nested(f"{p}.enabled" if _is_on(spec, p) else p, None) for p in _PATHS))
    return spec if spec["addons"] else merge(spec, {"addons": None})


def with_only_its_own_addons(spec: Document, plan: Document) -> Document:
    """In a manifest, an addon that is left out is off."""
    return merge(spec, *(nested(path, _OFF) for path in _PATHS if _is_on(plan, path) and at_path(spec, path) is None))


def switching_patches(patch: Document, plan: Document) -> list[Document]:
    """For a patch of a tenant, in which naming an addon turns it on, and null turns it off."""
    spec, addons = patch.get("spec"), at_path(patch, "spec.addons")
    if not (spec and isinstance(addons, dict)):
        return [patch]
    removed = (f"addons.{name}" for name, value in addons.items() if value is None)
    return [
        *(nested(f"spec.{path}", None) for path in overruled_switches(spec)),
        patch,
        *(nested(f"spec.{path}", _OFF) for path in removed if path in _PATHS and _is_on(plan, path)),
    ]


def _is_on(spec: Document, path: str) -> bool:
    return at_path(spec, path) is not None and at_path(spec, f"{path}.enabled") is not False

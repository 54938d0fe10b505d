"""Joins a tenant's list items with its plan's. An item replaces the whole of the plan's item of the same name."""

import re
from collections.abc import Collection, Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from planeyard_core.errors import FieldError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.models.text import Shape
from planeyard_core.spec.arguments import parse_flags

REMOVALS = "removeFromPlan"

_DEPLOYMENT = "controlPlane.deployment"
_COMPONENTS = ("apiServer", "controllerManager", "scheduler")
# This maps the name that a removal uses for each list to the list's path.
_LISTS = {
    **{f"extraArgs.{name}": f"{_DEPLOYMENT}.extraArgs.{name}" for name in (*_COMPONENTS, "kine")},
    **{f"additionalVolumeMounts.{name}": f"{_DEPLOYMENT}.additionalVolumeMounts.{name}" for name in _COMPONENTS},
    **{f"additional{name}": f"{_DEPLOYMENT}.additional{name}" for name in ("Containers", "InitContainers", "Volumes")},
    **{f"konnectivity.{name}.extraArgs": f"addons.konnectivity.{name}.extraArgs" for name in ("server", "agent")},
    "additionalPorts": "controlPlane.service.additionalPorts",
}
_REMOVAL = Shape(
    f"({'|'.join(map(re.escape, _LISTS))}):[-_.A-Za-z0-9]+",
    200,
    f"a list and a name, as in extraArgs.apiServer:audit-log-path; the lists are {', '.join(_LISTS)}",
)
Removals = Annotated[list[Annotated[str, _REMOVAL]], Field(max_length=1024)]


class _Item(NamedTuple):
    name: str
    entries: list[Any]
    """A flag and its value can be two entries of the list."""


def with_plans_items(spec: Document, plan: Document) -> Document:
    """Returns the tenant's layer, in which each of these lists has what is left of the plan's items, then its own."""
    removed, joined = {_parsed(removal) for removal in spec.get(REMOVALS, ())}, [nested(REMOVALS, None)]
    for name, path in _LISTS.items():
        if not (planned := _items(at_path(plan, path) or [])):
            continue
        own = at_path(spec, path) or []
        replaced = {item.name for item in _items(own)} | {item for where, item in removed if where == name}
        kept = [entry for item in planned if item.name not in replaced for entry in item.entries]
        if name.startswith("additionalVolumeMounts"):
            # A container can have only one mount at a path.
            kept = [mount for mount in kept if all(mount["mountPath"] != other["mountPath"] for other in own)]
        # Naming an addon turns it on, so the plan's list is repeated here only where it changes.
        if [*kept, *own] != at_path(plan, path) or at_path(spec, path) is not None:
            joined.append(nested(path, [*kept, *own]))
    return merge(spec, *joined)


def removal_faults(spec: Document, plan: Document, earlier: Collection[str] = ()) -> Iterator[FieldError]:
    """Yields each removal that matches nothing, which may be mistyped.

    Those in `earlier` may name a former plan's item.
    """
    for index, removal in enumerate(spec.get(REMOVALS, ())):
        where, name = _parsed(removal)
        names = dict.fromkeys(item.name for item in _items(at_path(plan, _LISTS[where]) or []))
        if name not in names and removal not in earlier:
            cause = f"the plan's {where} has no '{name}'; it has {', '.join(names) or 'nothing'}"
            yield FieldError(f"spec.{REMOVALS}[{index}]", cause)


def _parsed(removal: str) -> tuple[str, str]:
    where, _, name = removal.partition(":")
    return where, name.lstrip("-").replace("_", "-")


def _items(entries: list[Any]) -> list[_Item]:
    if not (entries and isinstance(entries[0], str)):
        return [_Item(entry["name"], [entry]) for entry in entries]
    flags = parse_flags(entries)
    ends = [*(flag.position for flag in flags[1:]), len(entries)]
    return [_Item(flag.name, entries[flag.position : end]) for flag, end in zip(flags, ends, strict=True)]

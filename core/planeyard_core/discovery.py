"""Finds the modules of a package, so that adding a route, a page or a command means adding a file and no more."""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType


def modules_in(package: ModuleType, first: Sequence[str] = ()) -> list[ModuleType]:
    """Imports every module below `package`. Those named in `first` come in that order, and the others by name."""
    prefix = f"{package.__name__}."
    found = sorted(module.name for module in walk_packages(package.__path__, prefix) if not module.ispkg)
    return [import_module(name) for name in dict.fromkeys([*(prefix + name for name in first), *found])]

"""Collects the tables of all features. A change to one needs a migration, and a test compares the two."""

from importlib import import_module
from importlib.resources import files

from sqlalchemy import MetaData

from planeyard_core.platform.tables import Base


def all_tables() -> MetaData:
    for feature in files("planeyard_core").iterdir():
        if (feature / "tables.py").is_file():
            import_module(f"planeyard_core.{feature.name}.tables")
    return Base.metadata

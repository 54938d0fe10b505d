"""Checks that the database has been migrated, without Alembic, which would stay in each process's memory."""

from functools import cache
from importlib.resources import files

from sqlalchemy import func, select, text

from planeyard_core.errors import UnavailableError
from planeyard_core.platform.database import Database


def require_current_schema(database: Database) -> None:
    """Raises if the schema is outdated.

    An unknown revision passes, since it is a newer release's in a rolling upgrade.
    """
    with database.transaction() as session:
        has_table = session.scalar(select(func.to_regclass("alembic_version")))
        revision = session.scalar(text("SELECT version_num FROM alembic_version")) if has_table else None
    if revision is None or revision in revisions()[:-1]:
        raise UnavailableError("SchemaOutdated", "The database is not up to date. Run `planeyard admin migrate`.")


@cache
def revisions() -> list[str]:
    """Returns the revisions of the migrations, the oldest first. The name of each file starts with its revision."""
    names = (file.name for file in files("planeyard_migrations").joinpath("versions").iterdir())
    return sorted(name.partition("_")[0] for name in names if name.endswith(".py") and name[0].isdigit())

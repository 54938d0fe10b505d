"""Runs the migrations that ship in the package."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select, text

from planeyard_core.errors import UnavailableError
from planeyard_core.platform.database import Database

_MIGRATION_LOCK = 0x706C616E6579


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "planeyard_migrations:.")
    return config


def migrate(database: Database) -> None:
    """Applies all pending migrations or none. Several processes can safely start it at once."""
    with database.transaction() as session:
        session.execute(text("SET LOCAL statement_timeout = 0"))
        session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = alembic_config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")


def require_current_schema(database: Database) -> None:
    """Raises if the schema is outdated.

    An unknown revision passes, since it is a newer release's in a rolling upgrade.
    """
    with database.transaction() as session:
        revision = MigrationContext.configure(session.connection()).get_current_revision()
    if revision in _outdated_revisions():
        raise UnavailableError("SchemaOutdated", "The database is not up to date. Run `planeyard admin migrate`.")


@cache
def _outdated_revisions() -> set[str | None]:
    scripts = ScriptDirectory.from_config(alembic_config())
    return {None, *(script.revision for script in scripts.walk_revisions() if not script.is_head)}

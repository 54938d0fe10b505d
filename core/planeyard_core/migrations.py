"""Runs the migrations that ship in the package."""

from alembic import command
from alembic.config import Config
from sqlalchemy import func, select, text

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

"""Drafts the next migration from the difference between the tables in code and the migrations so far.

Usage, with the sandbox up: python scripts/new_migration.py "What changes"
"""

import sys

from alembic import command
from alembic.script import ScriptDirectory

from planeyard_core.migrations import alembic_config
from planeyard_core.platform.database import Database
from planeyard_sandbox.layout import DEFAULT_NAME, Sandbox


def main(message: str) -> None:
    config = alembic_config()
    number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
    with Database(Sandbox.named(DEFAULT_NAME).database_url()).transaction(dry_run=True) as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")
        command.revision(config, message, autogenerate=True, rev_id=f"{number:04}")


if __name__ == "__main__":
    main(sys.argv[1])

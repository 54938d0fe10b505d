"""Alembic's entry point. The caller supplies the connection and owns the transaction."""

from alembic import context

from planeyard_core.store.tables import Base

context.configure(connection=context.config.attributes["connection"], target_metadata=Base.metadata)
context.run_migrations()

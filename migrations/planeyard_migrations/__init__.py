"""Alembic migrations. Never edit one that has been released."""

"""The driver for PostgreSQL, through kine."""

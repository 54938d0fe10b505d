"""PostgreSQL: the tables, the work queue and encryption at rest."""

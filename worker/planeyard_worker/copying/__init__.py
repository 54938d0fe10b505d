"""Reads and writes copies of a tenant's objects, for backups and for transfers."""

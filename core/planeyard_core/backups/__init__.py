"""Backups, and the tenants that are cloned, imported or recovered from them."""

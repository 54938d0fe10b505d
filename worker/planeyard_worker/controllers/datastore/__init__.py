"""Checks a datastore, keeps it from filling, and measures its tenants."""

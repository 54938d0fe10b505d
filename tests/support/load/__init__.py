"""Clients that keep a tenant or a datastore busy."""

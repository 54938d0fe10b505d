"""Servers and processes that a test starts outside a sandbox, and the datastores behind Planeyard."""

"""Gives each tenant its own corner of a shared datastore."""

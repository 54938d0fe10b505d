"""Searches, counts and metrics across all tenants."""

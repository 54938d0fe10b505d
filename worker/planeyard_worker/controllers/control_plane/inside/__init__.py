"""The phases that call the tenant's own API server."""

"""Reads a tenant's logs and nodes for a caller. The API calls no cluster, so it asks a worker and waits."""

"""Reads a tenant's logs or nodes for a caller who waits for them."""

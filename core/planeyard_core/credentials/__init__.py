"""Kubeconfigs and join tokens, which let users and nodes into a tenant."""

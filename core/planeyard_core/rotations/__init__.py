"""Replaces a tenant's CA or its service-account key in two phases, between which both old and new are trusted."""

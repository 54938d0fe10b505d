"""Backups, restores and moves: the long work on a tenant's data, which has queues of its own."""

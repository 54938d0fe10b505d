"""Decides when a tenant needs a pass, and tells the workers."""

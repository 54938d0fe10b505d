"""Renders plain dicts from a spec and observed facts. It is deterministic, and does no I/O."""

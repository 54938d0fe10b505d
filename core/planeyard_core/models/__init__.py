"""Holds what all models are built from: the base class, shapes of text, conditions, JSON and YAML. It does no I/O."""

"""Merges the defaults, the plan and the caller's spec into the effective spec."""

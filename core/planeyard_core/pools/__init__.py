"""Warm pools: control planes that are started before any tenant asks for one."""

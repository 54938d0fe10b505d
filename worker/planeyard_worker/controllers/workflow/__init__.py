"""Runs the stages of a workflow that touch data."""

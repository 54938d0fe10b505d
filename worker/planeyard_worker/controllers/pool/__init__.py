"""Keeps a plan's warm pool at its size."""

"""The last release, and the comparison with it."""

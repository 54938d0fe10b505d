"""Benchmarks. Each runs in a sandbox of its own, and fails if it misses its target."""

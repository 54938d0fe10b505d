"""A driver is a folder here, and a line in `registry.py`. Its `admin` uses the server; its `rendering` is pure."""

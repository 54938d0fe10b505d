"""A component is a module here, and a line in `registry.py`. Like `render`, it does no I/O."""

"""A whole sandbox, and what a test can do to one."""

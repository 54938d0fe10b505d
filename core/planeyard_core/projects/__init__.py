"""A project is one customer."""

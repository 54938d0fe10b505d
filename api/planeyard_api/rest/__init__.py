"""REST, on FastAPI."""

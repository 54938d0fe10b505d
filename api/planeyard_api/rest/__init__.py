"""This package serves the REST API with FastAPI."""

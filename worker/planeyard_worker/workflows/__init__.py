"""A workflow is a table of stages in a module here, and a line in `registry.py`. `engine.py` runs them all."""

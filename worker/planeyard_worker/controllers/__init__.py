"""A controller is a folder here, and a line in `registry.py`. No controller imports another."""

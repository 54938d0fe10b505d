"""Each module here has a `command`, which `main.py` finds and adds to `planeyard`."""

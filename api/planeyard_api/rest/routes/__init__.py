"""Each module here has a `router`, which `app.py` finds and serves."""

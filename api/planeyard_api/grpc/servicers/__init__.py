"""Each module here has a subclass of `Servicer`, which `server.py` finds and serves."""

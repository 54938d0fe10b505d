"""A pass over one tenant. Start reading at `runner.py`, then `provision.py`."""

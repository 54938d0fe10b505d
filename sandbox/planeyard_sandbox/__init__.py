"""A sandbox is a whole installation on one machine, with a real one-node cluster. Start reading at `lifecycle.py`."""

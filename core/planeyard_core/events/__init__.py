"""The log of who did what, and what happened."""

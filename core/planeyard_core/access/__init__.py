"""API keys and dashboard sessions, which say who is calling."""

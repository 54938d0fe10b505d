"""The one adapter over the `kubernetes` client. Objects are plain dicts."""

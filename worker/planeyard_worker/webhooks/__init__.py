"""Sends the event log to the provider's receivers."""

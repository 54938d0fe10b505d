"""Delivers events to a webhook."""

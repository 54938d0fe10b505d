"""Checks the way from one management cluster's pods to one datastore."""

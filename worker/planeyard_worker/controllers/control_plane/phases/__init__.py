"""The phases that work on the management cluster and on the datastore."""

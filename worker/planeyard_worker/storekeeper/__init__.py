"""The pass over a datastore: check it, compact it, and measure its tenants."""

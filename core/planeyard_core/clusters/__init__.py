"""The management clusters, which run the control planes."""

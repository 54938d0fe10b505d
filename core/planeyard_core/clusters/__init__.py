"""The management cluster, which runs the control planes."""

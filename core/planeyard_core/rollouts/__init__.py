"""A rollout makes one change to many tenants, in waves, and stops itself if they suffer."""

"""Takes a rollout through its waves."""

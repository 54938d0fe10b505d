"""Fills the clone on which a rollout tries a tenant's change."""

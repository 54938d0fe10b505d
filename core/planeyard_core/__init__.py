"""What every Planeyard process shares: models, PKI, the store, services and settings."""

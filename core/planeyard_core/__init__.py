"""Holds what every Planeyard process shares: models, PKI, the database, services and settings."""

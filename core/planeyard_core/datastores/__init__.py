"""The servers and volumes that hold the tenants' objects."""

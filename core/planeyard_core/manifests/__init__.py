"""Tenants and datastores in Kamaji's format: uploads, exports and the CRDs."""

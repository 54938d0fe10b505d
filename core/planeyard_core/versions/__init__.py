"""The Kubernetes versions that tenants may ask for."""

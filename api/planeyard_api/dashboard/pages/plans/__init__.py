"""These pages manage the plans and the Kubernetes versions that tenants can choose."""

"""These pages are for tenants, and for the resources that belong to a tenant."""

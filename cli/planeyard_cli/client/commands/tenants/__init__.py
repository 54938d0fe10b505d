"""The commands for a tenant, and for the resources that belong to one."""

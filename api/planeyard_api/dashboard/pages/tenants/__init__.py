"""The pages of a tenant, and of the resources that belong to one."""

"""What is special about a TenantControlPlane that was applied with kubectl."""

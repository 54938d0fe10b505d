"""Tenants' worker nodes: a real containerd and kubelet each, in namespaces of their own."""

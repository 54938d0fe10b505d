"""Each worker node of a tenant is a real containerd and kubelet, in namespaces of their own."""

"""The driver for etcd, which the API server dials itself."""

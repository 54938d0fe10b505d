"""The dashboard: HTML over the same services as REST and gRPC."""

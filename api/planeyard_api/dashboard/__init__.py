"""The dashboard renders HTML from the same services that REST and gRPC call."""

"""This package serves the gRPC API with grpc.aio."""

"""gRPC, on grpc.aio."""

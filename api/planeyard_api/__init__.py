"""REST, gRPC and the dashboard each authenticate the caller, convert the request, and call one service."""

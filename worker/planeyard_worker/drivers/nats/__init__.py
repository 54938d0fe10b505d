"""The driver for NATS JetStream, through kine."""

"""The front ends. Each authenticates, converts, and calls one service."""

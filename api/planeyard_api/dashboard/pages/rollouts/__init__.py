"""These pages start rollouts and drains, and follow them."""

"""What runs: a control plane's placement, names, keys, reservations and status. It needs no tenant."""

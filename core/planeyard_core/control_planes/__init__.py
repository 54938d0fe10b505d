"""A control plane is what runs, with its placement, names, keys, reservations and status. It needs no tenant."""

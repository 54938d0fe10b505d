"""How the defaults, the plan and the caller's spec are merged into the effective spec."""

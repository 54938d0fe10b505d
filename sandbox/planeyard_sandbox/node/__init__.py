"""Sets up the one node of the management cluster: its namespaces, its configuration and its certificates."""

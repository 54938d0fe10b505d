"""Konnectivity, the tunnel by which the API server reaches nodes: a server in the pod, and agents on the nodes."""

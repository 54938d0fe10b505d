"""The ways in which a test calls Planeyard and Kubernetes, and is called back."""

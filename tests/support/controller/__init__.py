"""What the controller tests run on: a management cluster with no kubelet, and Planeyard in their own process."""

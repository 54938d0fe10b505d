"""Keys, certificates and kubeconfigs. Nothing here does I/O."""

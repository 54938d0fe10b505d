"""Kubernetes' own types and configuration files, as far as a spec embeds them."""

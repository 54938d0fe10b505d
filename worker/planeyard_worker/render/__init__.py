"""Pure and deterministic: a spec and observed facts in, plain dicts out."""

"""The resource models and their validation. Nothing here does I/O."""

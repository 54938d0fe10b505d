"""What all models are built from: the base class, shapes of text, conditions, JSON and YAML. Nothing here does I/O."""

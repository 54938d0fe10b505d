"""This stands apart from the conditions, because the command starts too slowly if it has to load their model."""

# The message of a false Ready condition starts with this if the tenant's API server has just answered a worker.
STILL_SERVES = "The API still serves. "

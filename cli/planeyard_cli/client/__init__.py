"""These verbs call the REST API. They import no server code, and so start quickly."""

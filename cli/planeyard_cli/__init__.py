"""Each verb of the `planeyard` command imports what it needs when it runs, so that the command starts quickly."""

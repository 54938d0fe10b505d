"""The `planeyard` command. Each verb imports what it needs when it runs, so that the command starts quickly."""

"""Takes a backup, and later removes its file."""

"""The driver for SQLite on a volume of the pod, through kine."""

"""The supervisor starts and restarts a sandbox's programs, as systemd would on a real machine."""

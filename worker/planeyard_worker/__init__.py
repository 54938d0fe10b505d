"""Turns rows into running control planes: the dispatcher, and the Celery workers that make the passes."""

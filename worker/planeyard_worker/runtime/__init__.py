"""Runs the controllers: it hands out due work, holds the leases, and schedules what comes next."""

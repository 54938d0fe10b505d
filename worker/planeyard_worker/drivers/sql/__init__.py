"""What the drivers for SQL servers share."""

"""The receivers of events, and the deliveries to them."""

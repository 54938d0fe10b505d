"""A plan is a named spec, together with what a member may set on top of it."""

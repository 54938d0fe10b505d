"""The objects inside a tenant. Like `render`, this is pure: the reconciler does the writing."""

from pydantic import Field

from planeyard_core.models.base import Model


class Change(Model):
    subject: str
    """Such as `tenant acme` or `plan standard`."""
    field: str | None = None
    """Null if the subject is made or removed as a whole."""
    before: str | None = None
    """As JSON. Null if there was no value, or if values of this field are not shown."""
    after: str | None = None


class Impact(Model):
    summary: str
    changes: list[Change]
    """The first 100."""
    restarts_pods: bool
    """Whether running control-plane pods are replaced or stopped."""
    pauses_api: bool
    """Whether a tenant's API stops answering at its endpoint, for a while or for good."""
    tenants: int
    """How many of the tenants that exist it changes."""
    warnings: list[str]


class Changeable(Model):
    """A resource as a write answers with it."""

    impact: Impact | None = Field(None, exclude_if=lambda impact: impact is None)
    """Only in the answer to a dry run."""

from datetime import datetime
from enum import StrEnum

from planeyard_core.models.base import Model


class Phase(StrEnum):
    PROVISIONING = "Provisioning"
    READY = "Ready"
    UPDATING = "Updating"
    NOT_READY = "NotReady"
    SLEEPING = "Sleeping"
    SUSPENDED = "Suspended"
    FAILED = "Failed"
    DELETING = "Deleting"


class CertificateStatus(Model):
    name: str
    expires_at: datetime


class Inheritance(StrEnum):
    """How far a clone, or a tenant that is being recovered, has got with the data of its backup."""

    AWAITED = "awaited"
    COPIED = "copied"
    """A clone still has the original's service-account tokens."""

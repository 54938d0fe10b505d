"""What credentials and join tokens share."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field

from planeyard_core.models.base import Input, Model

_DAY = 24 * 3600


class GrantState(StrEnum):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKING = "revoking"
    REVOKED = "revoked"


class GrantCreate(Input):
    ttl_seconds: Annotated[int, Field(strict=True, ge=1, le=365 * _DAY)] = _DAY


class Grant(Model):
    id: UUID
    tenant_id: UUID
    state: GrantState
    """`revoking` until the tenant's API server has been told."""
    created_at: datetime
    expires_at: datetime

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field

from planeyard_core.models.base import Input, Model

CREDENTIAL_PREFIX = "planeyard:credential:"

_DAY = 24 * 3600


class CredentialRole(StrEnum):
    ADMIN = "admin"
    VIEWER = "viewer"


class CredentialState(StrEnum):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKING = "revoking"
    REVOKED = "revoked"


class CredentialCreate(Input):
    role: CredentialRole = CredentialRole.ADMIN
    ttl_seconds: Annotated[int, Field(strict=True, ge=1, le=365 * _DAY)] = _DAY


class Credential(Model):
    id: UUID
    tenant_id: UUID
    role: CredentialRole
    state: CredentialState
    """`revoking` until the tenant's API server has been told."""
    created_at: datetime
    expires_at: datetime


class IssuedCredential(Credential):
    kubeconfig: str = Field(repr=False)
    """Shown in this answer alone."""


class CredentialPage(Model):
    items: list[Credential]
    next_page_token: str | None


def credential_username(credential_id: UUID) -> str:
    """The certificate's common name, and the name of its binding inside the tenant."""
    return f"{CREDENTIAL_PREFIX}{credential_id}"

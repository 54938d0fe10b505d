"""Credentials and join tokens as callers ask for them and read them. Both are grants."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Input, Model

_DAY = 24 * 3600


class GrantState(StrEnum):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKING = "revoking"
    REVOKED = "revoked"


class GrantCreate(Input):
    ttl_seconds: Annotated[int, Field(strict=True, ge=1, le=365 * _DAY)] = _DAY


class Grant(Changeable):
    id: UUID
    tenant_id: UUID
    state: GrantState
    """`revoking` until the tenant's API server has been told."""
    created_at: datetime
    expires_at: datetime


CREDENTIAL_PREFIX = "planeyard:credential:"


class CredentialRole(StrEnum):
    ADMIN = "admin"
    VIEWER = "viewer"


class CredentialCreate(GrantCreate):
    role: CredentialRole = CredentialRole.ADMIN


class Credential(Grant):
    role: CredentialRole


class IssuedCredential(Credential):
    kubeconfig: str = Field(repr=False)
    """Shown in this answer alone."""


class CredentialPage(Model):
    items: list[Credential]
    next_page_token: str | None


def credential_username(credential_id: UUID) -> str:
    """Returns the certificate's common name, which is also the name of its binding inside the tenant."""
    return f"{CREDENTIAL_PREFIX}{credential_id}"


class JoinTokenCreate(GrantCreate):
    pass


class JoinToken(Grant):
    token_id: str
    """The public part of the token, before its dot."""


class IssuedJoinToken(JoinToken):
    """Shown in this answer alone."""

    command: str = Field(repr=False)
    """To be run as root on the new node."""
    token: str = Field(repr=False)
    """This and the next two are the command's parts, for a JoinConfiguration."""
    api_server_endpoint: str
    ca_cert_hashes: list[str]


class JoinTokenPage(Model):
    items: list[JoinToken]
    next_page_token: str | None

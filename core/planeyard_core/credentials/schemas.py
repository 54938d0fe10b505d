"""Credentials and join tokens as callers ask for them and read them. Both are grants."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Input, Model
from planeyard_core.models.text import Shape

_DAY = 24 * 3600


class GrantState(StrEnum):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKING = "revoking"
    REVOKED = "revoked"


# A name becomes a group in a certificate, and the API server passes groups on in HTTP headers.
HolderName = Annotated[
    str,
    Shape(
        r"[^\x00-\x20\x7f]([^\x00-\x1f\x7f]*[^\x00-\x20\x7f])?", 100, "one line of text, with no space at either end"
    ),
]


class Issuer(Model):
    key_id: UUID
    key_name: str


class GrantCreate(Input):
    name: HolderName | None = None
    """Who or what is to hold it, such as an email address. It need not be unique."""
    ttl_seconds: Annotated[int, Field(strict=True, ge=1, le=365 * _DAY)] = _DAY


class Grant(Changeable):
    id: UUID
    tenant_id: UUID
    name: str | None = None
    issued_by: Issuer | None = None
    """The API key that asked for it. Null for one of 0.1.0 whose event had been pruned."""
    state: GrantState
    """`revoking` until the tenant's API server has been told."""
    created_at: datetime
    expires_at: datetime


CREDENTIAL_PREFIX = "planeyard:credential:"
# A credential's certificate has a group with each of these prefixes, so that the audit log names its holder.
HOLDER_PREFIX, ISSUER_PREFIX = "planeyard:holder:", "planeyard:issued-by:"


class CredentialRole(StrEnum):
    ADMIN = "admin"
    VIEWER = "viewer"
    MONITORING = "monitoring"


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

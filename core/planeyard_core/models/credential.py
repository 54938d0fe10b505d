from enum import StrEnum
from uuid import UUID

from pydantic import Field

from planeyard_core.models.base import Model
from planeyard_core.models.grant import Grant, GrantCreate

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
    """The certificate's common name, and the name of its binding inside the tenant."""
    return f"{CREDENTIAL_PREFIX}{credential_id}"

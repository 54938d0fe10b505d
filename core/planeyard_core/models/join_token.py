from pydantic import Field

from planeyard_core.models.base import Model
from planeyard_core.models.grant import Grant, GrantCreate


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

from datetime import datetime
from enum import StrEnum
from typing import Annotated
from urllib.parse import urlsplit
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field, StrictBool

from planeyard_core.events.schemas import Event, TypePattern
from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Input, Model
from planeyard_core.models.requests import PageQuery
from planeyard_core.models.text import Name, Shape

# Each webhook has a worker thread to itself, which is why a dead one delays no other.
MAX_WEBHOOKS = 16

_HOST = r"([a-zA-Z0-9][-_a-zA-Z0-9]{0,62}(\.[a-zA-Z0-9][-_a-zA-Z0-9]{0,62})*\.?|\[[0-9a-fA-F:.]+\])"


def _has_valid_host(url: str) -> str:
    try:
        if urlsplit(url).port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("must have a valid address, and a port from 1 to 65535 or none")


_Url = Annotated[
    str,
    Shape(f'https?://{_HOST}(:[0-9]{{1,5}})?([/?][!"$-~]*)?', 2048, "an http or https URL with no login and no #"),
    AfterValidator(_has_valid_host),
]
_Types = Annotated[list[TypePattern], Field(max_length=64)]


class WebhookSettings(Input):
    url: _Url
    event_types: _Types = []
    """Such as `operation.failed` or `tenant.*`. Unless given, all."""
    paused: StrictBool = False
    """Events wait until it is false again."""


class WebhookCreate(WebhookSettings):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "portal", "url": "https://shop.example/hook"}]})

    name: Name


class WebhookPatch(Input):
    """A JSON merge patch."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"paused": True}]})

    url: _Url | None = None
    event_types: _Types | None = None
    paused: StrictBool | None = None


class Webhook(Changeable):
    id: UUID
    name: str
    url: str
    event_types: list[str]
    paused: bool
    failing_since: datetime | None
    """Null if the last attempt succeeded."""
    etag: str
    created_at: datetime
    updated_at: datetime


class WebhookWithSecret(Webhook):
    secret: str = Field(repr=False)
    """For checking signatures. Shown in this answer alone."""


class WebhookPage(Model):
    items: list[Webhook]
    next_page_token: str | None


class DeliveryState(StrEnum):
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class DeliveryQuery(PageQuery):
    state: DeliveryState | None = None


class Attempt(Model):
    at: datetime
    status: int | None
    """Of the answer, if there was one."""
    error: str | None


class Delivery(Changeable):
    id: UUID
    webhook_id: UUID
    event_id: UUID
    event_type: str
    event: Event | None = None
    """What is sent."""
    state: DeliveryState
    attempts: list[Attempt]
    """The last 10."""
    next_attempt_at: datetime | None
    created_at: datetime


class DeliveryPage(Model):
    items: list[Delivery]
    next_page_token: str | None


NOT_PUBLIC = "is not a public address, and not in PLANEYARD_WEBHOOK_ALLOWED_CIDRS"

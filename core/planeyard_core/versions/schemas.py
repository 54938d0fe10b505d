"""A Kubernetes version that tenants may ask for, and the images that go with it."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict

from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Input, Model
from planeyard_core.models.text import ImageTag, TaggedImage, Version
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.spec.upstream.node_config_types import MINORS


def _supported(version: str) -> str:
    major, minor, _ = version_numbers(version)
    if major != 1 or minor < MINORS[0]:
        raise ValueError(f"must be v1.{MINORS[0]}.0 or a later v1")
    return version


def _as_written(day: object) -> date:
    """Pydantic alone would take a number for seconds since 1970."""
    with suppress(ValueError):
        if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", str(day)):
            return date.fromisoformat(str(day))
    raise ValueError("must be a date, such as 2027-10-28")


class VersionSettings(Input):
    """One that is unset or null is Planeyard's own choice for that minor. Also the body of a merge patch."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"coreDnsTag": "v1.12.4"}]})

    kine_image: TaggedImage | None = None
    core_dns_tag: ImageTag | None = None
    konnectivity_tag: ImageTag | None = None
    haproxy_image: TaggedImage | None = None
    end_of_life: Annotated[date, BeforeValidator(_as_written)] | None = None


class VersionCreate(VersionSettings):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "v1.37.3"}]})

    name: Annotated[Version, AfterValidator(_supported)]


class OfferedVersion(Changeable):
    name: str
    """Also the tag of the control plane's images, and of kube-proxy's."""
    kine_image: str
    core_dns_tag: str
    konnectivity_tag: str
    haproxy_image: str
    end_of_life: date | None
    """The last day on which it gets security fixes. Null if that is not known."""
    etag: str
    created_at: datetime


class VersionPage(Model):
    items: list[OfferedVersion]
    next_page_token: str | None

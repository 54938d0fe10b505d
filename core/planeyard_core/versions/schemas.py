"""A Kubernetes version that tenants may ask for, and the images that go with it."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, ConfigDict

from planeyard_core.models.base import Input, Model
from planeyard_core.models.text import ImageTag, TaggedImage, Version
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.spec.upstream.node_config_types import MINORS


def _supported(version: str) -> str:
    major, minor, _ = version_numbers(version)
    if major != 1 or minor < MINORS[0]:
        raise ValueError(f"must be v1.{MINORS[0]}.0 or a later v1")
    return version


class VersionImages(Input):
    """One that is unset or null is Planeyard's own choice for that minor. Also the body of a merge patch."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"coreDnsTag": "v1.12.4"}]})

    kine_image: TaggedImage | None = None
    core_dns_tag: ImageTag | None = None
    konnectivity_tag: ImageTag | None = None


class VersionCreate(VersionImages):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "v1.34.3"}]})

    name: Annotated[Version, AfterValidator(_supported)]


class OfferedVersion(Model):
    name: str
    """Also the tag of the control plane's images, and of kube-proxy's."""
    kine_image: str
    core_dns_tag: str
    konnectivity_tag: str
    etag: str
    created_at: datetime


class VersionPage(Model):
    items: list[OfferedVersion]
    next_page_token: str | None

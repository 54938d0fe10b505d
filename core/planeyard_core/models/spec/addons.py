from typing import Annotated, Literal

from pydantic import Field, StrictBool

from planeyard_core.models.embedded import ResourceRequirements, SecurityContext, Toleration
from planeyard_core.models.spec.part import Arguments, Part, Port
from planeyard_core.models.text import Image, ImageTag, Registry


class Addon(Part):
    image_repository: Registry | None = None
    """Where the image is, without its name."""
    image_tag: ImageTag | None = None
    """The image's tag."""


class KonnectivityServer(Part):
    port: Port = 8132
    """The port that agents dial."""
    image: Image | None = None
    """The image, without its tag."""
    version: ImageTag | None = None
    """The image's tag."""
    resources: ResourceRequirements | None = None
    """Of its container."""
    security_context: SecurityContext | None = None
    """Of its container."""
    extra_args: Arguments = []
    """More flags."""


class KonnectivityAgent(Part):
    image: Image | None = None
    """The image, without its tag."""
    version: ImageTag | None = None
    """The image's tag."""
    mode: Literal["DaemonSet", "Deployment"] = "DaemonSet"
    """How the agents run."""
    replicas: Annotated[int, Field(strict=True, ge=0, le=1000)] | None = None
    """For a Deployment."""
    host_network: StrictBool | None = None
    """Run on the nodes' own network."""
    tolerations: list[Toleration] = Field([], max_length=64)
    """Of its pods."""
    extra_args: Arguments = []
    """More flags."""


class Konnectivity(Part):
    server: KonnectivityServer = KonnectivityServer()
    """Runs beside the API server."""
    agent: KonnectivityAgent = KonnectivityAgent()
    """Runs on the tenant's nodes."""


class AddonsSpec(Part):
    """An addon is on if it is present, even as `{}`."""

    core_dns: Addon | None = Field(None, alias="coreDNS")
    """Cluster DNS."""
    kube_proxy: Addon | None = None
    """Service routing on the nodes."""
    konnectivity: Konnectivity | None = None
    """A tunnel from the API server to the nodes."""

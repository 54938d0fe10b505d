from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StrictStr, model_validator

from planeyard_core.models.base import Document
from planeyard_core.models.text import Image, ImageTag, Registry
from planeyard_core.spec.part import Arguments, Part, Port
from planeyard_core.spec.upstream.embedded import ResourceRequirements, SecurityContext, Toleration

PodCount = Annotated[int, Field(strict=True, ge=0, le=1000)]


class _Addon(Part):
    enabled: StrictBool | None = None
    """False turns it off, even if the plan has it on."""


class _ImageAddon(_Addon):
    image_repository: Registry | None = None
    """Where the image is, without its name."""
    image_tag: ImageTag | None = None
    """The image's tag. Unless given, it follows the version of Kubernetes."""


class CoreDns(_ImageAddon):
    replicas: PodCount = 2
    """How many pods."""
    corefile: StrictStr | None = Field(None, max_length=64 * 1024)
    """The whole Corefile, in place of ours."""


class KubeProxy(_ImageAddon):
    configuration: Document = {}
    """Fields of a KubeProxyConfiguration, merged over ours."""


class KonnectivityServer(Part):
    port: Port = 8132
    """That agents dial, from 1024 to 49151. With NodePort it is the node port too, and is chosen unless given."""
    image: Image = "registry.k8s.io/kas-network-proxy/proxy-server"
    """The image, without its tag."""
    version: ImageTag | None = None
    """The image's tag. Unless given, it follows the version of Kubernetes."""
    resources: ResourceRequirements | None = None
    """Of its container."""
    security_context: SecurityContext | None = None
    """Of its container."""
    extra_args: Arguments = []
    """More flags."""


class KonnectivityAgent(Part):
    image: Image = "registry.k8s.io/kas-network-proxy/proxy-agent"
    """The image, without its tag."""
    version: ImageTag | None = None
    """The image's tag. Unless given, it follows the version of Kubernetes."""
    mode: Literal["DaemonSet", "Deployment"] = "DaemonSet"
    """How the agents run."""
    replicas: PodCount | None = None
    """For a Deployment. Unless given, it starts with one, and the count is left to others."""
    host_network: StrictBool | None = None
    """Run on the nodes' own network."""
    tolerations: list[Toleration] = Field([{"key": "CriticalAddonsOnly", "operator": "Exists"}], max_length=64)
    """Of its pods."""
    resources: ResourceRequirements | None = None
    """Of its container."""
    extra_args: Arguments = []
    """More flags. They replace ours of the same name."""


class Konnectivity(_Addon):
    server: KonnectivityServer = KonnectivityServer()
    """Runs beside the API server."""
    agent: KonnectivityAgent = KonnectivityAgent()
    """Runs on the tenant's nodes."""


class AddonsSpec(Part):
    """An addon is on if it is present, even as `{}`."""

    core_dns: CoreDns | None = Field(None, alias="coreDNS")
    """Cluster DNS."""
    kube_proxy: KubeProxy | None = None
    """Service routing on the nodes."""
    konnectivity: Konnectivity | None = None
    """A tunnel from the API server to the nodes."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_off(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        names = cls.wire_names()
        return {name: {"enabled": False} if value is None and name in names else value for name, value in data.items()}

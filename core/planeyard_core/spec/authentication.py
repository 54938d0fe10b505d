import re
from collections.abc import Sequence

from pydantic import Field

from planeyard_core.models.base import Document
from planeyard_core.models.text import OneLine
from planeyard_core.spec.arguments import parse_flags
from planeyard_core.spec.outside import CaBundle, HttpsUrl
from planeyard_core.spec.part import Part

OIDC_PREFIX = "oidc:"
CONFIG_FLAG = "authentication-config"
FIRST_MINOR = 30


class Oidc(Part):
    issuer_url: HttpsUrl | None = None
    """Required. It must equal the tokens' `iss`, even in a final slash."""
    audiences: list[OneLine] = Field([], max_length=16)
    """Required. A token must name one of these in `aud`. `{id}` stands for the tenant's id."""
    username_claim: OneLine = "sub"
    """The claim that names the user, who is `oidc:<value>` in the tenant."""
    groups_claim: OneLine = "groups"
    """The claim that lists the groups, each of which is `oidc:<value>` in the tenant."""
    ca_bundle: CaBundle | None = None
    """The CAs of the issuer's certificate, in PEM. Unless given, the public ones."""
    admin_groups: list[OneLine] = Field([], max_length=64)
    """Groups as the issuer names them, which get `cluster-admin`. `{id}` stands for the tenant's id."""


class AuthenticationSpec(Part):
    oidc: Oidc | None = None
    """An OpenID Connect issuer whose tokens the API server accepts. A change restarts no pod."""


def why_no_oidc(arguments: Sequence[str], minor: int) -> str | None:
    """Says why an API server with these extra flags cannot be given our authentication configuration."""
    flags = parse_flags(arguments)
    if own := next((flag.name for flag in flags if flag.name == CONFIG_FLAG or flag.name.startswith("oidc-")), None):
        return f"cannot be combined with --{own} in extraArgs.apiServer"
    gates = ",".join(flag.value or "" for flag in flags if flag.name == "feature-gates").replace(" ", "")
    if minor < FIRST_MINOR or re.search("(StructuredAuthenticationConfiguration|AllBeta)=[0fF]", gates):
        return f"needs Kubernetes 1.{FIRST_MINOR} or later, with the feature gate StructuredAuthenticationConfiguration"
    return None


def reloads_oidc(pod_template: Document) -> bool:
    """The pods of an earlier release were not given the file, so they have to be replaced once."""
    arguments = (argument for one in pod_template["spec"]["containers"] for argument in one.get("args", ()))
    return any(argument.startswith(f"--{CONFIG_FLAG}=") for argument in arguments)

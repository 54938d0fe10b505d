"""Renders the API server's authentication configuration, which it loads again whenever the file changes."""

import json
from collections.abc import Iterable

from planeyard_core.models.base import Document
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.authentication import OIDC_PREFIX, Oidc, why_no_oidc
from planeyard_worker.render.blueprint import Blueprint


def has_authentication_config(spec: TenantControlPlaneSpec) -> bool:
    """A tenant without OIDC gets an empty one, so that turning OIDC on restarts nothing either."""
    return why_no_oidc(spec.control_plane.deployment.extra_args.api_server, spec.kubernetes.minor) is None


def authentication_config(blueprint: Blueprint) -> str:
    oidc = blueprint.spec.oidc
    head = {"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration"}
    return json.dumps(head | {"jwt": [_authenticator(blueprint, oidc)] if oidc else []})


def _authenticator(blueprint: Blueprint, oidc: Oidc) -> Document:
    issuer = {
        "url": oidc.issuer_url,
        "audiences": _with_id(blueprint, oidc.audiences),
        "audienceMatchPolicy": "MatchAny",
        **({"certificateAuthority": oidc.ca_bundle} if oidc.ca_bundle else {}),
    }
    # With the prefix, no issuer can name a `system:` user or group, nor one of Planeyard's.
    claims = {"username": oidc.username_claim, "groups": oidc.groups_claim}
    return {
        "issuer": issuer,
        "claimMappings": {of: {"claim": claim, "prefix": OIDC_PREFIX} for of, claim in claims.items()},
    }


def admin_groups(blueprint: Blueprint) -> list[str]:
    oidc = blueprint.spec.oidc
    return [OIDC_PREFIX + name for name in _with_id(blueprint, oidc.admin_groups)] if oidc else []


def _with_id(blueprint: Blueprint, names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name.replace("{id}", str(blueprint.tenant_id)) for name in names))

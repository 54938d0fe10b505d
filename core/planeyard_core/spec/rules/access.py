"""Checks sign-on and auditing, so that the API server starts with them."""

from collections.abc import Iterator

from planeyard_core.errors import FieldError, LeftToTenant
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.arguments import parse_flags
from planeyard_core.spec.audit import own_audit_flag
from planeyard_core.spec.authentication import why_no_oidc
from planeyard_core.spec.rules.common import repeats

_OIDC = "spec.authentication.oidc"


def oidc_faults(spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    if (oidc := spec.oidc) is None:
        return
    arguments = spec.control_plane.deployment.extra_args.api_server
    if cause := why_no_oidc(arguments, spec.kubernetes.minor):
        yield FieldError(_OIDC, cause)
    for field, value in (("issuerUrl", oidc.issuer_url), ("audiences", oidc.audiences)):
        if not value:
            yield LeftToTenant(f"{_OIDC}.{field}", "is required")
    own = {
        f"https://kubernetes.default.svc.{domain}" for domain in (spec.network_profile.cluster_domain, "cluster.local")
    }
    own |= {flag.value or "" for flag in parse_flags(arguments) if flag.name == "service-account-issuer"}
    if oidc.issuer_url in own:
        yield FieldError(f"{_OIDC}.issuerUrl", "is the issuer of the tenant's own service-account tokens")
    for field, values in (("audiences", oidc.audiences), ("adminGroups", oidc.admin_groups)):
        for index in repeats(values):
            yield FieldError(f"{_OIDC}.{field}[{index}]", "is listed twice")


def audit_faults(spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    if (audit := spec.audit) is None:
        return
    if audit.webhook and not audit.webhook.url:
        yield LeftToTenant("spec.audit.webhook.url", "is required")
    if audit.webhook and audit.level == "None":
        yield FieldError("spec.audit.webhook", "would get nothing at the level None; remove it")
    # The level of a default plan gives way to the flags, but a request for more must not be ignored.
    flag = own_audit_flag(spec.control_plane.deployment.extra_args.api_server)
    if flag and (audit.webhook or audit.level not in ("None", "Metadata")):
        yield FieldError("spec.audit", f"cannot be combined with --{flag} in extraArgs.apiServer")

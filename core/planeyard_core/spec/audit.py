from collections.abc import Sequence
from typing import Literal

from planeyard_core.spec.arguments import flag_values
from planeyard_core.spec.outside import CaBundle, HttpsUrl
from planeyard_core.spec.part import Part

_OWN_AUDIT_FLAGS = ("audit-policy-file", "audit-log-path", "audit-log-format", "audit-webhook-config-file")


class AuditWebhook(Part):
    url: HttpsUrl | None = None
    """Required. Batches of events are posted to it. Viewers can read it."""
    ca_bundle: CaBundle | None = None
    """The CAs of its certificate, in PEM. Unless given, the public ones."""


class AuditSpec(Part):
    level: Literal["None", "Metadata", "Request", "RequestResponse"] = "Metadata"
    """How much of a request is logged. For Secrets and tokens it is never more than `Metadata`."""
    webhook: AuditWebhook | None = None
    """Also sends the events there."""


def own_audit_flag(arguments: Sequence[str]) -> str | None:
    """Returns a flag by which the spec sets auditing up itself, which then takes the place of ours."""
    return next((name for name in flag_values(arguments) if name in _OWN_AUDIT_FLAGS), None)

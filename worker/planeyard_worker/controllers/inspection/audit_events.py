"""Tells the API server's audit events from its other output, which is in the same log, and says who did what."""

import json

from planeyard_core.credentials.schemas import CREDENTIAL_PREFIX, HOLDER_PREFIX, ISSUER_PREFIX
from planeyard_core.inspections.schemas import AuditedRequest
from planeyard_core.models.base import Document, clip
from planeyard_core.models.merge import at_path
from planeyard_worker.controllers.inspection.redaction import Redaction
from planeyard_worker.render.certificates import CLIENTS, LeafName

_START = '{"kind":"Event","apiVersion":"audit.k8s.io/'
# The first two find a piece of an event that another line has torn. A webhook's failure quotes events as the third.
_MARKS = ('"auditID":"', '"requestReceivedTimestamp":"', ' AUDIT: id="')


_WORKERS = CLIENTS[LeafName.SUPER_ADMIN].common_name


def tells_of_audit(line: str) -> bool:
    return any(mark in line for mark in _MARKS)


def is_event(line: str) -> bool:
    return line.startswith(_START)


def read_event(line: str, redaction: Redaction) -> tuple[str, AuditedRequest] | None:
    """Returns the event's text and its summary, or None if the line is not a whole event."""
    try:
        event = json.loads(line)
        if redaction.for_member and event["user"].get("username") == _WORKERS:
            event.pop("sourceIPs", None)
            line = json.dumps(event, separators=(",", ":"))
        request = _summary(event)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    # Only a failure of the server can quote the datastore.
    if (request.code or 0) >= 500:
        status = event["responseStatus"]
        event["responseStatus"] = {"code": request.code, "message": redaction.apply(status.get("message", ""))}
        event.pop("responseObject", None)
        line = json.dumps(event, separators=(",", ":"))
    return line, request


def _summary(event: Document) -> AuditedRequest:
    user, target = event["user"], event.get("objectRef", {})

    def group_after(prefix: str) -> str | None:
        is_credential = user.get("username", "").startswith(CREDENTIAL_PREFIX)
        groups = user.get("groups", ()) if is_credential else ()
        return next((clip(group.removeprefix(prefix), 255) for group in groups if group.startswith(prefix)), None)

    resource = "/".join(filter(None, (target.get("resource"), target.get("subresource"))))
    texts = {
        "impersonated": at_path(event, "impersonatedUser.username"),
        "namespace": target.get("namespace"),
        "name": target.get("name"),
        # A client can put any address before the last, with the header X-Forwarded-For.
        "source_ip": next(reversed(event.get("sourceIPs", ())), None),
        "user": user.get("username", ""),
        "verb": event["verb"],
        "resource": resource or event["requestURI"],
    }
    return AuditedRequest(
        **{name: text and clip(text, 255) for name, text in texts.items()},
        credential_name=group_after(HOLDER_PREFIX),
        key_name=group_after(ISSUER_PREFIX),
        code=at_path(event, "responseStatus.code"),
    )

"""Records Kubernetes events on a TenantControlPlane."""

from datetime import UTC, datetime
from typing import NamedTuple

import structlog

from planeyard_core.models.base import Document, clip
from planeyard_core.spec.resource import API_VERSION, KIND
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.kinds import EVENT

log = structlog.get_logger(__name__)


class Event(NamedTuple):
    reason: str
    message: str
    warning: bool


def record_event(client: KubeClient, resource: Document, event: Event) -> None:
    """`resource` is the metadata of a TenantControlPlane. A lost event fails nothing."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    subject = {key: resource[key] for key in ("namespace", "name", "uid")}
    body = {
        "metadata": {"generateName": resource["name"][:50].rstrip(".-") + "-"},
        "involvedObject": {"apiVersion": API_VERSION, "kind": KIND} | subject,
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": clip(event.message, 1000),
        "source": {"component": "planeyard"},
        "count": 1,
        "firstTimestamp": now,
        "lastTimestamp": now,
    }
    try:
        client.call("POST", EVENT.path(resource["namespace"]), body)
    except KubeError as error:
        log.info("an event was not recorded", cause=str(error))

"""Stores what a worker would have seen of a tenant, since no worker reads these databases."""

import json
from typing import Any

from planeyard_core.models.serving import STILL_SERVES
from tests.support.clients.rest import Json


def observe(server: Any, tenant: Json, phase: str, reason: str, message: str = "", *, serves: bool = False) -> None:
    message = STILL_SERVES + message if serves and phase != "Ready" else message
    ready = {"type": "Ready", "status": str(phase == "Ready"), "reason": reason, "message": message}
    server.store.sql(
        "UPDATE control_planes SET phase = :phase, conditions = :conditions, replicas = 1, ready_replicas = :ready, "
        "endpoint = 'https://192.0.2.1:6443' WHERE id = :id",
        phase=phase,
        conditions=json.dumps([ready | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]),
        ready=int(serves),
        id=tenant["id"],
    )

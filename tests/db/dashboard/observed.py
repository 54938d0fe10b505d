"""Stores what a worker would have seen of a tenant, since no worker reads these databases."""

import json
from typing import Any

from tests.support.clients.rest import Json


def observe(server: Any, tenant: Json, phase: str, reason: str, message: str = "", *, serves: bool = False) -> None:
    ready = {"type": "Ready", "status": str(phase == "Ready"), "reason": reason, "message": message}
    server.store.sql(
        "UPDATE control_planes SET phase = :phase, conditions = :conditions, replicas = 1, ready_replicas = :ready, "
        "endpoint = 'https://192.0.2.1:6443' WHERE id = :id",
        phase=phase,
        conditions=json.dumps([ready | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]),
        ready=int(serves),
        id=tenant["id"],
    )
    server.store.sql("UPDATE tenants SET is_serving = :serves WHERE id = :id", serves=serves, id=tenant["id"])

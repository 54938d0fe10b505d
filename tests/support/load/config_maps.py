"""ConfigMaps as a tenant's user writes and watches them."""

import json

import httpx

from tests.support.clients.rest import Json, expect

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def create(client: httpx.Client, name: str, **data: str) -> Json:
    return expect(client.post(CONFIG_MAPS, json={"metadata": {"name": name}, "data": data}), 201)


def is_watched(writer: httpx.Client, watcher: httpx.Client, name: str) -> bool:
    """Whether a watch from before them reports a creation and a deletion."""
    since = watcher.get(CONFIG_MAPS).raise_for_status().json()["metadata"]["resourceVersion"]
    options = {"watch": "true", "resourceVersion": since, "fieldSelector": f"metadata.name={name}"}
    with watcher.stream("GET", CONFIG_MAPS, params=options) as events:
        create(writer, name)
        writer.delete(f"{CONFIG_MAPS}/{name}").raise_for_status()
        lines = events.iter_lines()
        return [json.loads(next(lines))["type"] for _ in range(2)] == ["ADDED", "DELETED"]

"""All that the API shows of an installation, and what a later version has lost of it."""

from collections.abc import Collection, Iterator
from typing import Any

from tests.support.clients.rest import Json, Rest, expect

_LISTS = ("tenants", "backups", "datastores", "clusters", "versions", "projects", "api-keys", "plans", "webhooks")
_OF_A_TENANT = ("scale", "credentials", "join-tokens", "backups", "manifest?format=json")


def all_answers(api: Rest, usage_query: str) -> dict[str, Json]:
    """By path."""
    found = answers(api, [*(f"/{name}" for name in _LISTS), "/events?pageSize=500", f"/usage?{usage_query}"])
    started = (event for event in found["/events?pageSize=500"]["items"] if event["type"] == "operation.started")
    paths = [f"/operations/{event['subject']}" for event in started]
    paths += [f"/tenants/{tenant['id']}/{part}" for tenant in found["/tenants"]["items"] for part in _OF_A_TENANT]
    paths += [f"/webhooks/{webhook['id']}/deliveries" for webhook in found["/webhooks"]["items"]]
    return found | answers(api, paths)


def answers(api: Rest, paths: Collection[str]) -> dict[str, Json]:
    return {path: expect(api.get(path), 200) for path in paths}


def losses(old: Any, new: Any, ignored: Collection[str] = (), place: str = "") -> Iterator[str]:
    """A new field is no loss, and nor is a new condition or a new item with an id. Any other difference is."""
    if isinstance(old, list) and isinstance(new, list):
        name = "type" if place.endswith("conditions") else "id"
        if old and all(isinstance(item, dict) and name in item for item in (*old, *new)):
            old, new = ({item[name]: item for item in items} for items in (old, new))
        elif len(old) == len(new):
            old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in old if key not in ignored):
            yield from losses(old[key], new[key], ignored, f"{place} {key}") if key in new else [f"{place} {key}: gone"]
    elif old != new:
        yield f"{place}: was {old!r}, is {new!r}"

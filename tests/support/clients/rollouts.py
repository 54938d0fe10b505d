"""Rollouts, as an admin starts and reads them."""

from typing import Any

from tests.support.clients.rest import Json, Rest, expect


def start_rollout(api: Rest, change: Json, **fields: Any) -> Json:
    return expect(api.post("/rollouts", json={"selector": {}, "change": change, "soakSeconds": 0} | fields), 202)


def read_rollout(api: Rest, rollout: Json) -> Json:
    return expect(api.get(f"/rollouts/{rollout['id']}"), 200)


def members_of(api: Rest, rollout: Json) -> dict[str, Json]:
    page = expect(api.get(f"/rollouts/{rollout['id']}/tenants", params={"pageSize": 500}), 200)
    return {member["name"]: member for member in page["items"]}


def progress_of(api: Rest, rollout: Json) -> dict[str, tuple[str, str]]:
    return {name: (member["state"], member["reason"]) for name, member in members_of(api, rollout).items()}

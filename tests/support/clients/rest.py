"""The REST API as a portal would call it."""

import re
import ssl
from functools import partial
from typing import Any
from uuid import uuid4

import httpx

Json = dict[str, Any]

# Otherwise each client loads every public CA.
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
# Every server of a run has the same OpenAPI document.
_documented_paths: Json = {}


def expect(response: httpx.Response, status: int) -> Json:
    assert response.status_code == status, response.text
    body: Json = response.json()
    return body


def faults(response: httpx.Response, status: int = 422) -> dict[str, str]:
    return {error["field"]: error["message"] for error in expect(response, status)["errors"]}


def reason(response: httpx.Response, status: int = 409) -> str:
    return str(expect(response, status)["reason"])


def condition(subject: Json, kind: str) -> Json:
    """Of a tenant or a resource. Empty if it has none of that type."""
    conditions: list[Json] = subject.get("status", {}).get("conditions", [])
    return next((found for found in conditions if found["type"] == kind), {})


def ready_condition(subject: Json) -> Json:
    return condition(subject, "Ready")


def _require_documented(client: httpx.Client, response: httpx.Response) -> None:
    """So each refusal that any test provokes is also checked against the OpenAPI document."""
    if not response.is_client_error:
        return
    method, url = response.request.method.lower(), response.request.url
    if not _documented_paths:
        _documented_paths.update(client.get("/openapi.json").json()["paths"])
    for path, operations in _documented_paths.items():
        if method in operations and re.fullmatch(re.sub(r"\{\w+}", "[^/]+", path), url.path):
            assert str(response.status_code) in operations[method]["responses"], (method, path, response.status_code)


class Rest(httpx.Client):
    def __init__(self, url: str, token: str, tls: ssl.SSLContext = NO_TLS, server_name: str = "") -> None:
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=url, headers=headers, timeout=200, verify=tls, trust_env=False)
        self.event_hooks["response"].append(partial(_require_documented, self))
        if server_name:
            self.event_hooks["request"].append(lambda request: request.extensions.update(sni_hostname=server_name))
        self.token = token

    def make(self, collection: str, **fields: Any) -> Json:
        return expect(self.post(f"/{collection}", json=fields), 201)

    def with_key(self, role: str, project: str | None = None, **fields: Any) -> "Rest":
        issued = self.make("api-keys", name=f"{role}-{uuid4().hex[:8]}", role=role, project=project, **fields)
        return Rest(str(self.base_url), issued["key"])

    def events(self, **filters: Any) -> list[Json]:
        page = expect(self.get("/events", params={"pageSize": 500, **filters}), 200)
        later = self.events(**filters | {"cursor": page["nextCursor"]}) if page["hasMore"] else []
        return [*page["items"], *later]

    def newest_cursor(self) -> str:
        return str(expect(self.get("/events", params={"cursor": "now"}), 200)["nextCursor"])

    def create(self, name: str, **fields: Any) -> Json:
        return expect(self.post("/tenants", json={"name": name, **fields}), 202)

    def apply(self, text: str | bytes, **options: Any) -> httpx.Response:
        return self.post("/manifests", content=text, params=options)

    def applied(self, text: str | bytes, **options: Any) -> Json:
        """The one tenant of a manifest."""
        items: list[Json] = expect(self.apply(text, **options), 202)["items"]
        (item,) = items
        return dict(item["tenant"])

    def read(self, tenant: Json) -> Json:
        return expect(self.get(f"/tenants/{tenant['id']}"), 200)

    def change(self, tenant: Json, **fields: Any) -> Json:
        return expect(self.patch(f"/tenants/{tenant['id']}", json=fields), 202)

    def scale(self, tenant: Json, replicas: int) -> Json:
        return expect(self.put(f"/tenants/{tenant['id']}/scale", json={"replicas": replicas}), 202)

    def act(self, tenant: Json, verb: str, **fields: Any) -> Json:
        return expect(self.post(f"/tenants/{tenant['id']}/{verb}", json=fields), 202)

    def back_up(self, tenant: Json, **fields: Any) -> Json:
        backup = self.act(tenant, "backups", **fields)
        self.succeed(backup)
        return expect(self.get(f"/backups/{backup['id']}"), 200)

    def remove(self, tenant: Json) -> Json:
        return expect(self.delete(f"/tenants/{tenant['id']}"), 202)

    def erase(self, tenant: Json) -> Json:
        """Deletes it and keeps none of its data."""
        self.remove(tenant)
        return self.act(tenant, "purge")

    def usage(self, tenant: Json) -> Json:
        """From its start to now, on its one plan."""
        span = {"start": "2020-01-01T00:00:00Z", "end": "2100-01-01T00:00:00Z"}
        (record,) = expect(self.get("/usage", params=span | {"tenantId": tenant["id"]}), 200)["items"]
        return dict(record)

    def outcome(self, tenant: Json, seconds: float = 180) -> Json:
        return expect(self.get(f"/operations/{tenant['operation']['id']}", params={"wait": seconds}), 200)

    def succeed(self, tenant: Json) -> None:
        operation = self.outcome(tenant)
        assert operation["state"] == "succeeded", (operation, self.get(f"/tenants/{tenant['id']}").text)

    def settle(self, tenant: Json) -> Json:
        self.succeed(tenant)
        return self.read(tenant)

    def credential(self, tenant: Json, **fields: Any) -> Json:
        return expect(self.post(f"/tenants/{tenant['id']}/credentials", json=fields), 201)

    def join_token(self, tenant: Json, **fields: Any) -> Json:
        return expect(self.post(f"/tenants/{tenant['id']}/join-tokens", json=fields), 201)

    def plan(self, name: str = "standard") -> Json:
        return expect(self.get(f"/plans/{name}"), 200)

    def datastore(self, name: str) -> Json:
        """Once a worker has checked its newest spec."""
        return expect(self.get(f"/datastores/{name}", params={"wait": 60}), 200)

    def add_datastore(self, name: str, spec: Json) -> Json:
        return expect(self.post("/datastores", json={"name": name, "spec": spec}), 202)

    def tenants(self, **filters: Any) -> list[Json]:
        found: list[Json] = []
        token = ""
        while token is not None:
            page = expect(self.get("/tenants", params={"pageSize": 500, "pageToken": token, **filters}), 200)
            found += page["items"]
            token = page["nextPageToken"]
        return found

"""The sandbox calls Planeyard through the REST API, as any portal would."""

import time
from typing import Any

import httpx

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Sandbox

_TIMEOUT_SECONDS = 300


def api_client(sandbox: Sandbox) -> httpx.Client:
    headers = {"Authorization": f"Bearer {sandbox.state.token}"}
    return httpx.Client(base_url=sandbox.url, headers=headers, timeout=90, trust_env=False)


def body_of(response: httpx.Response) -> Any:
    if response.is_error:
        raise SandboxError(f"{response.request.method} {response.url.path}: {response.json()['detail']}")
    return response.json()


def create_grant(api: httpx.Client, tenant_id: str, what: str, ttl_seconds: int) -> Any:
    """Creates a credential or a join token. It retries, since a new or restarted tenant is not ready at once."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while True:
        response = api.post(f"/tenants/{tenant_id}/{what}", json={"ttlSeconds": ttl_seconds})
        if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
            return body_of(response)
        if time.monotonic() > deadline:
            tenant = body_of(api.get(f"/tenants/{tenant_id}"))
            ready = tenant["status"]["conditions"][0]
            raise SandboxError(f"The tenant {tenant['name']} is not ready ({ready['reason']}): {ready['message']}")
        time.sleep(int(response.headers["Retry-After"]))

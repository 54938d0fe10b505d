"""A first tenant, made the way that a portal would make it."""

import time
from pathlib import Path
from typing import Any

import httpx
import typer

from planeyard_cli.progress import step
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.lifecycle import environment
from planeyard_sandbox.programs import Programs
from planeyard_sandbox.shell import run, write_private

_PATIENCE_SECONDS = 180
_TTL_SECONDS = 30 * 24 * 3600


def run_demo(sandbox: Sandbox) -> Path:
    variables = environment(sandbox)
    headers = {"Authorization": f"Bearer {variables['PLANEYARD_TOKEN']}"}
    with httpx.Client(base_url=variables["PLANEYARD_URL"], headers=headers, timeout=90, trust_env=False) as api:
        with step("Creating the tenant demo"):
            found = _json(api.get("/tenants", params={"name": "demo", "project": "default"}))["items"]
            tenant = found[0] if found else _json(api.post("/tenants", json={"name": "demo"}))
            _json(api.get(f"/operations/{tenant['operation']['id']}", params={"wait": 60}))
        with step("Getting its kubeconfig"):
            kubeconfig = sandbox.folder / "demo.kubeconfig"
            write_private(kubeconfig, _credential(api, tenant["id"])["kubeconfig"])
    kubectl = [Programs.locate()["kubectl"], f"--cache-dir={sandbox.folder}/kubectl-cache"]
    namespaces = run(*kubectl, "--kubeconfig", kubeconfig, "get", "namespaces", env={})
    typer.echo(f"\n$ kubectl --kubeconfig {kubeconfig} get namespaces\n{namespaces}")
    return kubeconfig


def _credential(api: httpx.Client, tenant_id: str) -> Any:
    """After a restart of the sandbox the tenant exists, but needs a moment to come back."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        response = api.post(f"/tenants/{tenant_id}/credentials", json={"ttlSeconds": _TTL_SECONDS})
        if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
            return _json(response)
        if time.monotonic() > deadline:
            ready = _json(api.get(f"/tenants/{tenant_id}"))["status"]["conditions"][0]
            raise SandboxError(f"The tenant demo is not ready ({ready['reason']}): {ready['message']}")
        time.sleep(int(response.headers["Retry-After"]))


def _json(response: httpx.Response) -> Any:
    if response.is_error:
        raise SandboxError(f"{response.request.method} {response.url.path}: {response.json()['detail']}")
    return response.json()

"""Creates a first tenant through the REST API, as a portal would."""

import time
from pathlib import Path

import click
import httpx

from planeyard_cli.progress import step
from planeyard_core.models.base import Document
from planeyard_sandbox.api import api_client, body_of, create_grant
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.lifecycle import environment
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.shell import run, write_private

_TTL_SECONDS = 30 * 24 * 3600
_WARMING_SECONDS = 60


def run_demo(sandbox: Sandbox) -> Path:
    environment(sandbox)
    kubeconfig = sandbox.folder / "demo.kubeconfig"
    with api_client(sandbox) as api:
        found = body_of(api.get("/tenants", params={"name": "demo", "project": "default"}))["items"]
        if not found and _default_plan(api).get("warmPool"):
            with step("Starting a control plane for the warm pool"):
                _wait_until_warm(api)
        started = time.monotonic()
        with step("Getting the tenant demo and a kubeconfig"):
            tenant = found[0] if found else body_of(api.post("/tenants", json={"name": "demo"}))
            operation = body_of(api.get(f"/operations/{tenant['operation']['id']}", params={"wait": 60}))
            write_private(kubeconfig, create_grant(api, tenant["id"], "credentials", _TTL_SECONDS)["kubeconfig"])
        seconds = time.monotonic() - started

    kubectl = [Programs.locate()["kubectl"], f"--cache-dir={sandbox.folder}/kubectl-cache"]
    namespaces = run(*kubectl, "--kubeconfig", kubeconfig, "get", "namespaces", env={})
    click.echo(f"\n$ kubectl --kubeconfig {kubeconfig} get namespaces\n{namespaces}")
    if not found:
        how = "was served warm" if operation["warm"] else "started cold"
        click.echo(f"The tenant {how}: {seconds:.2f} s from POST /tenants to a kubeconfig that works.\n")
    return kubeconfig


def _default_plan(api: httpx.Client) -> Document:
    plans = body_of(api.get("/plans", params={"pageSize": 500}))["items"]
    return next((plan for plan in plans if plan["default"]), {})


def _wait_until_warm(api: httpx.Client) -> None:
    """Gives up after a while, since the tenant can also start cold."""
    deadline = time.monotonic() + _WARMING_SECONDS
    while not _default_plan(api).get("warmReady") and time.monotonic() < deadline:
        time.sleep(0.25)

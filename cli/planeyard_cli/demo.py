"""Creates a first tenant through the REST API, as a portal would."""

from pathlib import Path

import click

from planeyard_cli.progress import step
from planeyard_sandbox.api import api_client, body_of, create_grant
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.lifecycle import environment
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.shell import run, write_private

_TTL_SECONDS = 30 * 24 * 3600


def run_demo(sandbox: Sandbox) -> Path:
    environment(sandbox)
    with api_client(sandbox) as api:
        with step("Creating the tenant demo"):
            found = body_of(api.get("/tenants", params={"name": "demo", "project": "default"}))["items"]
            tenant = found[0] if found else body_of(api.post("/tenants", json={"name": "demo"}))
            body_of(api.get(f"/operations/{tenant['operation']['id']}", params={"wait": 60}))
        with step("Getting its kubeconfig"):
            kubeconfig = sandbox.folder / "demo.kubeconfig"
            write_private(kubeconfig, create_grant(api, tenant["id"], "credentials", _TTL_SECONDS)["kubeconfig"])
    kubectl = [Programs.locate()["kubectl"], f"--cache-dir={sandbox.folder}/kubectl-cache"]
    namespaces = run(*kubectl, "--kubeconfig", kubeconfig, "get", "namespaces", env={})
    click.echo(f"\n$ kubectl --kubeconfig {kubeconfig} get namespaces\n{namespaces}")
    return kubeconfig

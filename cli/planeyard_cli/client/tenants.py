from typing import Annotated, Literal

import typer

from planeyard_cli.client.finding import Which
from planeyard_cli.client.operations import waited_for
from planeyard_cli.client.options import Fields, Project, Showing, Waiting, Yes, confirm, pairs, verb
from planeyard_cli.client.output import show, show_all, tell
from planeyard_cli.client.rest import Json, call, items_of, path_to, text_of

app = typer.Typer(help="Control planes.", no_args_is_help=True)

_COLUMNS = {
    "NAME": "name",
    "PROJECT": "project",
    "PLAN": "plan",
    "PHASE": "status.phase",
    "VERSION": "status.version",
    "READY": "status.readyReplicas",
    "NODES": "status.nodes",
    "ENDPOINT": "status.endpoint",
    "ID": "id",
}
_VERSION, _REPLICAS = "spec.kubernetes.version", "spec.controlPlane.deployment.replicas"

_Plan = Annotated[str | None, typer.Option(help="The plan's name.")]
_Labels = Annotated[list[str] | None, typer.Option("--label", "-l", metavar="KEY=VALUE")]
_Restart = Annotated[bool, typer.Option("--accept-client-restart", help="Even if kubelets will need a restart.")]


@verb(app)
def create(
    name: str,
    fields: Fields,
    how: Waiting,
    project: Project = None,
    plan: _Plan = None,
    version: Annotated[str | None, typer.Option(help="Of Kubernetes.")] = None,
    replicas: int | None = None,
    labels: _Labels = None,
    from_backup: Annotated[str | None, typer.Option(metavar="ID", help="Make a clone.")] = None,
) -> None:
    """Create one, and wait until it is ready."""
    flags = {"name": name, "project": project, "plan": plan, "fromBackup": from_backup, "labels": _labels(labels)}
    _start("/tenants", fields.body(flags | {_VERSION: version, _REPLICAS: replicas}), how)


@verb(app, "list")
def list_tenants(
    how: Showing,
    project: Project = None,
    phase: str | None = None,
    external_id: str | None = None,
    labels: _Labels = None,
) -> None:
    """List them."""
    show_all(
        items_of("/tenants", project=project, phase=phase, externalId=external_id, labels=labels), _COLUMNS, how.output
    )


@verb(app)
def get(which: Which, how: Showing) -> None:
    """Show one, and what is wrong with it."""
    show(tenant := which.find(), _COLUMNS, how.output)
    for condition in tenant["status"]["conditions"]:
        if how.output == "table" and condition["status"] == "False":
            tell(f"{condition['reason']}: {condition['message']}")


@verb(app)
def update(
    which: Which,
    fields: Fields,
    how: Waiting,
    plan: _Plan = None,
    labels: _Labels = None,
    protect: Annotated[bool | None, typer.Option("--protect/--unprotect", help="From deletion.")] = None,
) -> None:
    """Change its plan, or apply a merge patch."""
    _patch(which, fields.body({"plan": plan, "labels": _labels(labels), "deletionProtection": protect}), how)


@verb(app)
def scale(which: Which, replicas: int, how: Waiting) -> None:
    """Set its count of control-plane pods."""
    _patch(which, {"replicas": replicas}, how, "scale")


@verb(app)
def upgrade(which: Which, version: str, how: Waiting) -> None:
    """Take it to another patch, or to the next minor."""
    _patch(which, Fields().body({_VERSION: version}), how)


@verb(app)
def move(which: Which, datastore: str, how: Waiting, accept_client_restart: _Restart = False) -> None:
    """Move it to another datastore."""
    _patch(which, {"spec": {"dataStore": datastore}, "acceptClientRestart": accept_client_restart}, how)


@verb(app)
def restore(
    which: Which,
    backup: Annotated[str, typer.Argument(help="Its id.")],
    how: Waiting,
    datastore: Annotated[str | None, typer.Option(help="Unless given, the one that it is on.")] = None,
    accept_client_restart: _Restart = False,
    yes: Yes = False,
) -> None:
    """Replace its objects with those of a backup."""
    path = which.path("restore")
    confirm(f"Replace every object in {which.tenant}?", how, yes)
    _start(path, {"backupId": backup, "dataStore": datastore, "acceptClientRestart": accept_client_restart}, how)


@verb(app)
def suspend(which: Which, how: Waiting, reason: str | None = None) -> None:
    """Stop it until an admin resumes it."""
    _start(which.path("suspend"), {"reason": reason}, how)


@verb(app)
def delete(
    which: Which,
    how: Waiting,
    force: Annotated[bool, typer.Option("--force", help="Even if its datastore cannot be reached.")] = False,
    yes: Yes = False,
) -> None:
    """Erase it and its data."""
    path = which.path()
    confirm(f"Erase {which.tenant} and all its data?", how, yes)
    tenant = call("DELETE", path, force=force, dryRun=how.dry_run)
    operation = waited_for(tenant, how)
    if operation and how.output == "table":
        tell(f"{tenant['name']} is erased.")
    else:
        show(tenant | {"operation": operation or tenant["operation"]}, _COLUMNS, how.output)


@verb(app)
def manifest(which: Which, output: Annotated[Literal["yaml", "json"], typer.Option("--output", "-o")] = "yaml") -> None:
    """Print it as a TenantControlPlane."""
    print(text_of(which.path("manifest"), format=output), end="")


def _action(name: str, summary: str) -> None:
    @verb(app, name, summary)
    def act(which: Which, how: Waiting) -> None:
        _start(which.path(name), None, how)


_action("sleep", "Stop its pods, keeping its data and its address.")
_action("wake", "Start its pods again.")
_action("resume", "Lift its suspension.")
_action("refresh", "Give it its plan, the defaults and the images as they are today.")
_action("rotate", "Issue its certificates again.")


def _patch(which: Which, body: Json, how: Waiting, *below: str) -> None:
    """An edit that starts no operation is not answerable for the one before it."""
    before = which.find()
    tenant = call("PUT" if below else "PATCH", path_to("tenants", before["id"], *below), body, dryRun=how.dry_run)
    if tenant["generation"] == before["generation"]:
        show(tenant, _COLUMNS, how.output)
    else:
        _finish(tenant, how)


def _start(path: str, body: Json | None, how: Waiting) -> None:
    _finish(call("POST", path, body, dryRun=how.dry_run), how)


def _finish(tenant: Json, how: Waiting) -> None:
    show(call("GET", path_to("tenants", tenant["id"])) if waited_for(tenant, how) else tenant, _COLUMNS, how.output)


def _labels(texts: list[str] | None) -> dict[str, str] | None:
    return dict(pairs(texts, "--label")) or None

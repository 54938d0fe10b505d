from collections.abc import Sequence
from typing import Literal

import click

from planeyard_cli.client.failures import CommandError, Exit
from planeyard_cli.client.finding import Which, takes_tenant
from planeyard_cli.client.operations import waited_for
from planeyard_cli.client.options import (
    Fields,
    Showing,
    Waiting,
    confirm,
    pairs,
    project_option,
    showing,
    takes_fields,
    waiting,
    yes_option,
)
from planeyard_cli.client.output import show, show_all, tell
from planeyard_cli.client.rest import Json, call, items_of, path_to, text_of

command = click.Group("tenants", help="Control planes. TENANT is a name or an id.")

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
_DELETED_COLUMNS = {
    "NAME": "name",
    "PROJECT": "project",
    "DELETED": "deletedAt",
    "KEPT UNTIL": "retainedUntil",
    "ID": "id",
}
_VERSION, _REPLICAS = "spec.kubernetes.version", "spec.controlPlane.deployment.replicas"

_plan_option = click.option("--plan", help="The plan's name.")
_label_option = click.option("--label", "-l", "labels", multiple=True, metavar="KEY=VALUE")
_force_option = click.option("--force", is_flag=True, help="Even if its datastore cannot be reached.")
_restart_option = click.option("--accept-client-restart", is_flag=True, help="Even if kubelets will need a restart.")


@command.command()
@click.argument("name")
@takes_fields
@project_option
@_plan_option
@click.option("--version", help="Of Kubernetes.")
@click.option("--replicas", type=int)
@_label_option
@click.option("--from-backup", metavar="ID", help="Make a clone.")
@waiting
def create(
    name: str,
    fields: Fields,
    project: str | None,
    plan: str | None,
    version: str | None,
    replicas: int | None,
    labels: Sequence[str],
    from_backup: str | None,
    how: Waiting,
) -> None:
    """Create one, and wait until it is ready."""
    flags = {"name": name, "plan": plan, "fromBackup": from_backup, "labels": _labels(labels)}
    body = fields.body(flags | {_VERSION: version, _REPLICAS: replicas})
    if project and body.setdefault("project", project) != project:
        raise CommandError(
            Exit.INVALID, f"project: is '{body['project']}', and --project or PLANEYARD_PROJECT says '{project}'"
        )
    start("/tenants", body, how)


@command.command("list")
@project_option
@click.option("--phase")
@click.option("--external-id")
@_label_option
@click.option("--deleted", is_flag=True, help="The deleted ones whose data is still there.")
@showing
def list_tenants(
    project: str | None, phase: str | None, external_id: str | None, labels: Sequence[str], deleted: bool, how: Showing
) -> None:
    """List them."""
    found = items_of("/tenants", project=project, phase=phase, externalId=external_id, labels=labels, deleted=deleted)
    show_all(found, _DELETED_COLUMNS if deleted else _COLUMNS, how.output)


@command.command()
@takes_tenant
@showing
def get(which: Which, how: Showing) -> None:
    """Show one, and what is wrong with it."""
    show(tenant := which.find(), _COLUMNS, how.output)
    for condition in tenant["status"]["conditions"]:
        if how.output == "table" and condition["status"] == "False":
            tell(f"{condition['reason']}: {condition['message']}")


@command.command()
@takes_tenant
@takes_fields
@_plan_option
@_label_option
@click.option("--protect/--unprotect", help="From deletion.", default=None)
@waiting
def update(
    which: Which, fields: Fields, plan: str | None, labels: Sequence[str], protect: bool | None, how: Waiting
) -> None:
    """Change its plan, or apply a merge patch."""
    _patch(which, fields.body({"plan": plan, "labels": _labels(labels), "deletionProtection": protect}), how)


@command.command()
@takes_tenant
@click.argument("replicas", type=int)
@waiting
def scale(which: Which, replicas: int, how: Waiting) -> None:
    """Set its count of control-plane pods."""
    _patch(which, {"replicas": replicas}, how, "scale")


@command.command()
@takes_tenant
@click.argument("version")
@waiting
def upgrade(which: Which, version: str, how: Waiting) -> None:
    """Take it to another patch, or to the next minor."""
    _patch(which, Fields().body({_VERSION: version}), how)


@command.command()
@takes_tenant
@click.argument("datastore")
@_restart_option
@waiting
def move(which: Which, datastore: str, accept_client_restart: bool, how: Waiting) -> None:
    """Move it to another datastore."""
    _patch(which, {"spec": {"dataStore": datastore}, "acceptClientRestart": accept_client_restart}, how)


@command.command()
@takes_tenant
@click.argument("backup")
@click.option("--datastore", help="Unless given, the one that it is on.")
@_restart_option
@yes_option
@waiting
def restore(
    which: Which, backup: str, datastore: str | None, accept_client_restart: bool, yes: bool, how: Waiting
) -> None:
    """Replace its objects with those of a backup."""
    path = which.path("restore")
    confirm(f"Replace every object in {which.tenant}?", how, yes)
    start(path, {"backupId": backup, "dataStore": datastore, "acceptClientRestart": accept_client_restart}, how)


@command.command()
@takes_tenant
@click.option("--reason")
@waiting
def suspend(which: Which, reason: str | None, how: Waiting) -> None:
    """Stop it until an admin resumes it."""
    start(which.path("suspend"), {"reason": reason}, how)


@command.command()
@takes_tenant
@_force_option
@yes_option
@waiting
def delete(which: Which, force: bool, yes: bool, how: Waiting) -> None:
    """Stop it and free its name. Its data is kept for a time."""
    path = which.path()
    confirm(f"Delete {which.tenant}?", how, yes)
    tenant = call("DELETE", path, force=force, dryRun=how.dry_run)
    if _has_gone(tenant, how):
        kept = items_of("/tenants", name=tenant["name"], project=tenant["project"], deleted=True)
        until = next((one["retainedUntil"] for one in kept if one["id"] == tenant["id"]), None)
        way_back = f"Until {until}, `planeyard tenants undelete {tenant['id']}` brings it back."
        tell(f"{tenant['name']} is deleted. {way_back}" if until else f"{tenant['name']} is erased.")


@command.command()
@takes_tenant
@click.option("--name", help="Unless given, the one that it had.")
@waiting
def undelete(which: Which, name: str | None, how: Waiting) -> None:
    """Bring a deleted one back, with its data and its credentials."""
    start(path_to("tenants", which.deleted_id(), "undelete"), {"name": name}, how)


@command.command()
@takes_tenant
@_force_option
@yes_option
@waiting
def purge(which: Which, force: bool, yes: bool, how: Waiting) -> None:
    """Erase a deleted one's data now."""
    path = path_to("tenants", which.deleted_id(), "purge")
    confirm(f"Erase the data of {which.tenant} for good?", how, yes)
    if _has_gone(tenant := call("POST", path, {"force": force}, dryRun=how.dry_run), how):
        tell(f"{tenant['name']} is erased.")


def _has_gone(tenant: Json, how: Waiting) -> bool:
    """Unless it has gone and a sentence will say so, this shows the tenant."""
    operation = waited_for(tenant, how)
    if not (has_gone := bool(operation and how.output == "table")):
        show(tenant | {"operation": operation or tenant["operation"]}, _COLUMNS, how.output)
    return has_gone


@command.command()
@takes_tenant
@click.option("--output", "-o", type=click.Choice(["yaml", "json"]), default="yaml")
def manifest(which: Which, output: Literal["yaml", "json"]) -> None:
    """Print it as a TenantControlPlane."""
    print(text_of(which.path("manifest"), format=output), end="")


def _action(name: str, summary: str) -> None:
    @command.command(name, help=summary)
    @takes_tenant
    @waiting
    def act(which: Which, how: Waiting) -> None:
        start(which.path(name), None, how)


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


def start(path: str, body: Json | None, how: Waiting) -> None:
    _finish(call("POST", path, body, dryRun=how.dry_run), how)


def _finish(tenant: Json, how: Waiting) -> None:
    show(call("GET", path_to("tenants", tenant["id"])) if waited_for(tenant, how) else tenant, _COLUMNS, how.output)


def _labels(texts: Sequence[str]) -> dict[str, str] | None:
    return dict(pairs(texts, "--label")) or None

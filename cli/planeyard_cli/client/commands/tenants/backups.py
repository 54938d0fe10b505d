import click

from planeyard_cli.client.commands.tenants.lifecycle import start
from planeyard_cli.client.finding import Which, id_of, takes_tenant, tenant_option
from planeyard_cli.client.operations import waited_for
from planeyard_cli.client.options import (
    Changing,
    Showing,
    Waiting,
    changing,
    confirm,
    project_option,
    showing,
    ttl_option,
    waiting,
    yes_option,
)
from planeyard_cli.client.output import show, show_all
from planeyard_cli.client.rest import call, items_of, path_to

command = click.Group("backups", help="Backups, which `tenants restore` and `tenants create --from-backup` use.")

_COLUMNS = {
    "ID": "id",
    "TENANT": "tenantName",
    "STATE": "state",
    "OBJECTS": "objects",
    "BYTES": "sizeBytes",
    "TAKEN": "takenAt",
}


@command.command()
@takes_tenant
@ttl_option
@waiting
def create(which: Which, ttl: int | None, how: Waiting) -> None:
    """Back a tenant up."""
    backup = call("POST", which.path("backups"), {"ttlSeconds": ttl}, dryRun=how.dry_run)
    show(call("GET", path_to("backups", backup["id"])) if waited_for(backup, how) else backup, _COLUMNS, how.output)


@command.command("list")
@tenant_option
@project_option
@showing
def list_backups(tenant: str | None, project: str | None, how: Showing) -> None:
    """List them, those of deleted tenants too."""
    show_all(items_of("/backups", tenantId=id_of(tenant, project), project=project), _COLUMNS, how.output)


@command.command()
@click.argument("backup", metavar="ID")
@showing
def get(backup: str, how: Showing) -> None:
    """Show one."""
    show(call("GET", path_to("backups", backup)), _COLUMNS, how.output)


@command.command()
@click.argument("backup", metavar="ID")
@click.option("--name", help="Unless given, the one that it had.")
@project_option
@click.option("--plan", help="What its usage counts under. Unless given, the one that it had.")
@click.option("--datastore", help="Unless given, the one that it was on.")
@waiting
def recover(
    backup: str, name: str | None, project: str | None, plan: str | None, datastore: str | None, how: Waiting
) -> None:
    """Bring its erased tenant back, with its own id, CA and spec."""
    body = {"name": name, "project": project, "plan": plan, "dataStore": datastore}
    start(path_to("backups", backup, "recover"), body, how)


@command.command()
@click.argument("backup", metavar="ID")
@yes_option
@changing
def delete(backup: str, yes: bool, how: Changing) -> None:
    """Erase one."""
    confirm(f"Erase the backup {backup}?", how, yes)
    show(call("DELETE", path_to("backups", backup), dryRun=how.dry_run), _COLUMNS, how.output)

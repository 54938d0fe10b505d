import click

from planeyard_cli.client.commands.tenants.lifecycle import finish_operation
from planeyard_cli.client.impact import write
from planeyard_cli.client.lookup import TenantRef, backup_described, id_of, tenant_argument, tenant_option
from planeyard_cli.client.operations import wait_for_operation
from planeyard_cli.client.options import (
    ChangeOptions,
    OutputOptions,
    WaitOptions,
    change_options,
    confirm,
    output_options,
    project_option,
    ttl_option,
    wait_options,
    will_ask,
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
    "PROJECT": "project",
}


@command.command()
@tenant_argument
@ttl_option
@wait_options
def create(ref: TenantRef, ttl: int | None, options: WaitOptions) -> None:
    """Back a tenant up."""
    backup = write("POST", ref.path("backups"), {"ttlSeconds": ttl}, options)
    show(
        call("GET", path_to("backups", backup["id"])) if wait_for_operation(backup, options) else backup,
        _COLUMNS,
        options.output,
    )


@command.command("list")
@tenant_option
@project_option
@output_options
def list_backups(tenant: str | None, project: str | None, options: OutputOptions) -> None:
    """List them, those of deleted tenants too."""
    show_all(items_of("/backups", tenantId=id_of(tenant, project), project=project), _COLUMNS, options.output)


@command.command()
@click.argument("backup", metavar="ID")
@output_options
def get(backup: str, options: OutputOptions) -> None:
    """Show one."""
    show(call("GET", path_to("backups", backup)), _COLUMNS, options.output)


@command.command()
@click.argument("backup", metavar="ID")
@click.option("--name", help="Unless given, the one that it had.")
@project_option
@click.option("--plan", help="What its usage counts under. Unless given, the one that it had.")
@click.option("--datastore", help="Unless given, the one that it was on.")
@click.option("--cluster", help="Unless given, the one that it was on.")
@wait_options
def recover(
    backup: str,
    name: str | None,
    project: str | None,
    plan: str | None,
    datastore: str | None,
    cluster: str | None,
    options: WaitOptions,
) -> None:
    """Bring its erased tenant back, with its own id, CA and spec."""
    body = {"name": name, "project": project, "plan": plan, "dataStore": datastore, "cluster": cluster}
    finish_operation(write("POST", path_to("backups", backup, "recover"), body, options), options)


@command.command()
@click.argument("backup", metavar="ID")
@yes_option
@change_options
def delete(backup: str, yes: bool, options: ChangeOptions) -> None:
    """Erase one."""
    if will_ask(options, yes):
        confirm(f"Erase {backup_described(backup)}?", options, yes)
    show(write("DELETE", path_to("backups", backup), None, options), _COLUMNS, options.output)

from itertools import islice

import click

from planeyard_cli.client.lookup import id_of, tenant_option
from planeyard_cli.client.operations import follow
from planeyard_cli.client.options import OutputOptions, output_options, project_option, timeout_option
from planeyard_cli.client.output import Columns, show, show_all
from planeyard_cli.client.rest import call, items_of, path_to

command = click.Group("operations", help="Changes on their way to taking effect.")

_COLUMNS: Columns = {
    "ID": "id",
    "KIND": "kind",
    "TARGET": "target",
    "STATE": lambda one: "failed, recovered" if one.get("recoveredAt") else one["state"],
    "STAGE": "stage",
    "ERROR": "error.message",
}
_LISTED_COLUMNS = {"CREATED": "createdAt", "TENANT": "tenantName", "PROJECT": "project", **_COLUMNS}
_SINGLE_COLUMNS = {**_COLUMNS, "CREATED": "createdAt", "TENANT ID": "tenantId"}


@command.command("list")
@tenant_option
@project_option
@click.option("--cluster", help="The one that the tenant is on now.")
@click.option("--kind", help="Such as upgrade or relocate.")
@click.option("--state", type=click.Choice(["pending", "running", "succeeded", "failed", "superseded"]))
@click.option("--rollout", metavar="ID", help="The one that has asked for them.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@output_options
def list_operations(
    tenant: str | None,
    project: str | None,
    cluster: str | None,
    kind: str | None,
    state: str | None,
    rollout: str | None,
    limit: int | None,
    options: OutputOptions,
) -> None:
    """List them, newest first."""
    found = items_of(
        "/operations",
        tenantId=id_of(tenant, project),
        project=project,
        cluster=cluster,
        kind=kind,
        state=state,
        rolloutId=rollout,
    )
    show_all(list(islice(found, limit)), _LISTED_COLUMNS, options.output)


@command.command()
@click.argument("operation", metavar="ID")
@output_options
def get(operation: str, options: OutputOptions) -> None:
    """Show one."""
    show(call("GET", path_to("operations", operation)), _SINGLE_COLUMNS, options.output)


@command.command()
@click.argument("operation", metavar="ID")
@timeout_option
@output_options
def wait(operation: str, timeout: float, options: OutputOptions) -> None:
    """Follow one until it ends."""
    show(follow(operation, timeout), _SINGLE_COLUMNS, options.output)

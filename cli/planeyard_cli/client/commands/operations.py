from itertools import islice

import click

from planeyard_cli.client.lookup import id_of, tenant_option
from planeyard_cli.client.operations import follow
from planeyard_cli.client.options import OutputOptions, output_options, project_option, timeout_option
from planeyard_cli.client.output import OutputFormat, show, show_all
from planeyard_cli.client.rest import Json, call, items_of, path_to
from planeyard_cli.client.tenant_notes import can_recover, has_recovered, tenant_of

command = click.Group("operations", help="Changes on their way to taking effect.")

_COLUMNS = {
    "ID": "id",
    "KIND": "kind",
    "TARGET": "target",
    "STATE": "state",
    "STAGE": "stage",
    "ERROR": "error.message",
}
_LISTED_COLUMNS = {"CREATED": "createdAt", "TENANT": "tenantName", "PROJECT": "project", **_COLUMNS}
_SINGLE_COLUMNS = {**_COLUMNS, "CREATED": "createdAt", "TENANT ID": "tenantId"}
# Each costs a request, which counts against the key's rate limit.
_MOST_LOOKED_UP = 20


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
    show_all(_with_recoveries(list(islice(found, limit)), options.output), _LISTED_COLUMNS, options.output)


@command.command()
@click.argument("operation", metavar="ID")
@output_options
def get(operation: str, options: OutputOptions) -> None:
    """Show one."""
    (found,) = _with_recoveries([call("GET", path_to("operations", operation))], options.output)
    show(found, _SINGLE_COLUMNS, options.output)


@command.command()
@click.argument("operation", metavar="ID")
@timeout_option
@output_options
def wait(operation: str, timeout: float, options: OutputOptions) -> None:
    """Follow one until it ends."""
    show(follow(operation, timeout), _SINGLE_COLUMNS, options.output)


def _with_recoveries(operations: list[Json], output: OutputFormat) -> list[Json]:
    """An operation stays failed for good, so a table adds it if its tenant has become Ready after all."""
    if output != "table":
        return operations
    failed = {one["tenantId"]: one for one in operations if can_recover(one)}
    tenants = {tenant_id: tenant_of(one) for tenant_id, one in islice(failed.items(), _MOST_LOOKED_UP)}
    return [
        one | {"state": "failed, recovered"}
        if (tenant := tenants.get(one["tenantId"])) and has_recovered(one, tenant)
        else one
        for one in operations
    ]

from typing import Literal

import click

from planeyard_cli.client.lookup import id_of, tenant_option
from planeyard_cli.client.options import project_option
from planeyard_cli.client.output import show_all
from planeyard_cli.client.rest import items_of, text_of

_COLUMNS = {
    "PROJECT": "project",
    "TENANT": "tenantName",
    "PLAN": "plan",
    "READY": "readySeconds",
    "ASLEEP": "asleepSeconds",
    "UNAVAILABLE": "unavailableSeconds",
    "FAULT": "faultSeconds",
    "REPLICA SECONDS": "replicaSeconds",
    "DELETED": "deleted",
    "FINAL": "final",
}


@click.command("usage")
@click.option("--start", help="A date or a time. Unless given, the start of this month.")
@click.option("--end", help="Not included. Unless given, now.")
@project_option
@tenant_option
@click.option("--output", "-o", type=click.Choice(["table", "json", "yaml", "csv"]), default="table")
def command(
    start: str | None,
    end: str | None,
    project: str | None,
    tenant: str | None,
    output: Literal["table", "json", "yaml", "csv"],
) -> None:
    """Seconds ready, asleep and unavailable, for each tenant and plan."""
    query = {"start": start, "end": end, "project": project, "tenantId": id_of(tenant, project)}
    if output == "csv":
        print(text_of("/usage", format="csv", **query), end="")
    else:
        show_all(items_of("/usage", **query), _COLUMNS, output)

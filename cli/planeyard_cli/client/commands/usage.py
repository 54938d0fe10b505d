from typing import Literal

import click

from planeyard_cli.client.lookup import id_of, tenant_option
from planeyard_cli.client.options import project_option
from planeyard_cli.client.output import dump, show_all
from planeyard_cli.client.rest import call, items_of, text_of

_AMOUNTS = {
    "READY": "readySeconds",
    "ASLEEP": "asleepSeconds",
    "UNAVAILABLE": "unavailableSeconds",
    "FAULT": "faultSeconds",
    "REPLICA SECONDS": "replicaSeconds",
}
_RECORD = {
    "PROJECT": "project",
    "TENANT": "tenantName",
    "PLAN": "plan",
    **_AMOUNTS,
    "DELETED": "deleted",
    "FINAL": "final",
}
_TOTAL = {"START": "start", "END": "end", **_AMOUNTS, "FINAL": "final"}


@click.command("usage")
@click.option("--start", help="A date or a time. Unless given, the start of this month.")
@click.option("--end", help="Not included. Unless given, now.")
@project_option
@tenant_option
@click.option("--totals", is_flag=True, help="Sum the tenants, with a row for each day and a last one for the period.")
@click.option("--output", "-o", type=click.Choice(["table", "json", "yaml", "csv"]), default="table")
def command(
    start: str | None,
    end: str | None,
    project: str | None,
    tenant: str | None,
    totals: bool,
    output: Literal["table", "json", "yaml", "csv"],
) -> None:
    """Seconds ready, asleep and unavailable, for each tenant and plan."""
    query = {"start": start, "end": end, "project": project, "tenantId": id_of(tenant, project)}
    if output == "csv":
        if totals:
            raise click.UsageError("--totals has no CSV. Choose another --output.")
        print(text_of("/usage", format="csv", **query), end="")
    elif not totals:
        show_all(items_of("/usage", **query), _RECORD, output)
    else:
        whole = call("GET", "/usage/totals", **query)
        if output == "table":
            show_all([*whole["days"], whole], _TOTAL, output)
        else:
            dump(whole, output)

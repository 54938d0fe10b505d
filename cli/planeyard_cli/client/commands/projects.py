import click

from planeyard_cli.client.options import OutputOptions, output_options
from planeyard_cli.client.output import show_all
from planeyard_cli.client.resources import resource
from planeyard_cli.client.rest import items_of

_COLUMNS = {
    "TENANTS": "used.tenants",
    "MAX TENANTS": "quota.tenants",
    "REPLICAS": "used.replicas",
    "MAX REPLICAS": "quota.replicas",
    "EXTERNAL ID": "externalId",
}

command = resource("projects", "Customers, and their quotas.", _COLUMNS)


@command.command("list")
@click.option("--search", help="Part of a name or of an external id, in any case.")
@output_options
def list_all(search: str | None, options: OutputOptions) -> None:
    """List them."""
    show_all(items_of("/projects", search=search), {"NAME": "name", **_COLUMNS}, options.output)

"""Credentials and join tokens are both grants of access to a tenant, so their commands share this code."""

import click

from planeyard_cli.client.impact import write
from planeyard_cli.client.lookup import TenantRef, tenant_argument
from planeyard_cli.client.options import ChangeOptions, OutputOptions, change_options, output_options
from planeyard_cli.client.output import Columns, dump, show, show_all
from planeyard_cli.client.rest import Json, call, items_of

holder_option = click.option("--name", help="Who or what is to hold it.")


def issue(path: str, body: Json, ttl: int | None, secret: str, options: OutputOptions) -> None:
    issued = call("POST", path, body if ttl is None else body | {"ttlSeconds": ttl})
    if options.output == "table":
        print(issued[secret].rstrip("\n"))
    else:
        dump(issued, options.output)


def grant_group(collection: str, summary: str, own_columns: Columns) -> click.Group:
    app = click.Group(collection, help=summary)
    columns = {
        "ID": "id",
        **own_columns,
        "STATE": "state",
        "EXPIRES": "expiresAt",
        "NAME": "name",
        "KEY": "issuedBy.keyName",
    }

    @app.command("list", help="List them.")
    @tenant_argument
    @output_options
    def list_all(ref: TenantRef, options: OutputOptions) -> None:
        show_all(items_of(ref.path(collection)), columns, options.output)

    @app.command(help="Make one stop working.")
    @tenant_argument
    @click.argument("grant", metavar="ID")
    @change_options
    def revoke(ref: TenantRef, grant: str, options: ChangeOptions) -> None:
        show(write("DELETE", ref.path(collection, grant), None, options), columns, options.output)

    return app

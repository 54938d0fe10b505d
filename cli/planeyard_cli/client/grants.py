"""What the commands for credentials and join tokens share. Both are grants of access to a tenant."""

import click

from planeyard_cli.client.finding import Which, takes_tenant
from planeyard_cli.client.options import Changing, Showing, changing, showing
from planeyard_cli.client.output import Columns, dump, show, show_all
from planeyard_cli.client.rest import Json, call, items_of


def issue(path: str, body: Json, ttl: int | None, secret: str, how: Showing) -> None:
    issued = call("POST", path, body if ttl is None else body | {"ttlSeconds": ttl})
    if how.output == "table":
        print(issued[secret].rstrip("\n"))
    else:
        dump(issued, how.output)


def grant_group(collection: str, summary: str, own: Columns) -> click.Group:
    app = click.Group(collection, help=summary)
    columns = {"ID": "id", **own, "STATE": "state", "EXPIRES": "expiresAt"}

    @app.command("list", help="List them.")
    @takes_tenant
    @showing
    def list_all(which: Which, how: Showing) -> None:
        show_all(items_of(which.path(collection)), columns, how.output)

    @app.command(help="Make one stop working.")
    @takes_tenant
    @click.argument("grant", metavar="ID")
    @changing
    def revoke(which: Which, grant: str, how: Changing) -> None:
        show(call("DELETE", which.path(collection, grant), dryRun=how.dry_run), columns, how.output)

    return app

"""Ways into a tenant."""

from typing import Literal

import click

from planeyard_cli.client import tenants
from planeyard_cli.client.finding import Which, takes_tenant
from planeyard_cli.client.options import Changing, Showing, changing, showing, ttl_option
from planeyard_cli.client.output import Columns, dump, show, show_all
from planeyard_cli.client.rest import Json, call, items_of

credentials = click.Group(help="A tenant's kubeconfigs.")
join_tokens = click.Group(help="A tenant's tokens for kubeadm join.")


@click.command()
@takes_tenant
@click.option("--role", type=click.Choice(["admin", "viewer"]), default="admin")
@ttl_option
@showing
def _kubeconfig(which: Which, role: Literal["admin", "viewer"], ttl: int | None, how: Showing) -> None:
    """Print a new kubeconfig."""
    _issue(which.path("credentials"), {"role": role}, ttl, "kubeconfig", how)


@click.command()
@takes_tenant
@ttl_option
@showing
def _join_command(which: Which, ttl: int | None, how: Showing) -> None:
    """Print a new command that joins a node."""
    _issue(which.path("join-tokens"), {}, ttl, "command", how)


def _issue(path: str, body: Json, ttl: int | None, secret: str, how: Showing) -> None:
    issued = call("POST", path, body if ttl is None else body | {"ttlSeconds": ttl})
    if how.output == "table":
        print(issued[secret].rstrip("\n"))
    else:
        dump(issued, how.output)


def _add_verbs(app: click.Group, collection: str, own: Columns) -> None:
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


tenants.app.add_command(_kubeconfig, "kubeconfig")
tenants.app.add_command(_join_command, "join-command")
credentials.add_command(_kubeconfig, "create")
join_tokens.add_command(_join_command, "create")
_add_verbs(credentials, "credentials", {"ROLE": "role"})
_add_verbs(join_tokens, "join-tokens", {"TOKEN": "tokenId"})

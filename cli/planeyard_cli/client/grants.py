"""Ways into a tenant."""

from typing import Annotated, Literal

import typer

from planeyard_cli.client import tenants
from planeyard_cli.client.finding import Which
from planeyard_cli.client.options import Changing, Showing, Ttl, verb
from planeyard_cli.client.output import Columns, dump, show, show_all
from planeyard_cli.client.rest import Json, call, items_of

credentials = typer.Typer(help="A tenant's kubeconfigs.", no_args_is_help=True)
join_tokens = typer.Typer(help="A tenant's tokens for kubeadm join.", no_args_is_help=True)


def _kubeconfig(which: Which, how: Showing, role: Literal["admin", "viewer"] = "admin", ttl: Ttl = None) -> None:
    """Print a new kubeconfig."""
    _issue(which.path("credentials"), {"role": role}, ttl, "kubeconfig", how)


def _join_command(which: Which, how: Showing, ttl: Ttl = None) -> None:
    """Print a new command that joins a node."""
    _issue(which.path("join-tokens"), {}, ttl, "command", how)


def _issue(path: str, body: Json, ttl: int | None, secret: str, how: Showing) -> None:
    issued = call("POST", path, body if ttl is None else body | {"ttlSeconds": ttl})
    if how.output == "table":
        print(issued[secret].rstrip("\n"))
    else:
        dump(issued, how.output)


def _add_verbs(app: typer.Typer, collection: str, own: Columns) -> None:
    columns = {"ID": "id", **own, "STATE": "state", "EXPIRES": "expiresAt"}

    @verb(app, "list", "List them.")
    def list_all(which: Which, how: Showing) -> None:
        show_all(items_of(which.path(collection)), columns, how.output)

    @verb(app, summary="Make one stop working.")
    def revoke(which: Which, grant: Annotated[str, typer.Argument(metavar="ID")], how: Changing) -> None:
        show(call("DELETE", which.path(collection, grant), dryRun=how.dry_run), columns, how.output)


verb(tenants.app, "kubeconfig")(_kubeconfig)
verb(tenants.app, "join-command")(_join_command)
verb(credentials, "create")(_kubeconfig)
verb(join_tokens, "create")(_join_command)
_add_verbs(credentials, "credentials", {"ROLE": "role"})
_add_verbs(join_tokens, "join-tokens", {"TOKEN": "tokenId"})

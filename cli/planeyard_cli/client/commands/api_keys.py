from typing import Literal

import click

from planeyard_cli.client.finding import is_id, only
from planeyard_cli.client.options import Changing, Showing, changing, showing, ttl_option
from planeyard_cli.client.output import show, show_all
from planeyard_cli.client.rest import call, items_of, path_to

command = click.Group("api-keys", help="Keys for this API.")

_COLUMNS = {"NAME": "name", "ROLE": "role", "PROJECT": "project", "STATE": "state", "EXPIRES": "expiresAt", "ID": "id"}

# Not from PLANEYARD_PROJECT, since an admin's key has none.
_project_option = click.option("--project", "-p", help="The project's name.")


@command.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["admin", "member", "viewer"]), required=True)
@_project_option
@ttl_option
@click.option("--requests-per-minute", type=int)
@changing
def create(
    name: str,
    role: Literal["admin", "member", "viewer"],
    project: str | None,
    ttl: int | None,
    requests_per_minute: int | None,
    how: Changing,
) -> None:
    """Print a new key. It cannot be shown again."""
    body = {"name": name, "role": role, "project": project, "ttlSeconds": ttl, "requestsPerMinute": requests_per_minute}
    issued = call("POST", "/api-keys", body, dryRun=how.dry_run)
    if how.output == "table" and not how.dry_run:
        print(issued["key"])
    else:
        show(issued, _COLUMNS, how.output)


@command.command("list")
@_project_option
@showing
def list_keys(project: str | None, how: Showing) -> None:
    """List them."""
    show_all(items_of("/api-keys", project=project), _COLUMNS, how.output)


@command.command()
@click.argument("key")
@_project_option
@showing
def get(key: str, project: str | None, how: Showing) -> None:
    """Show one."""
    show(call("GET", _path(key, project)), _COLUMNS, how.output)


@command.command()
@showing
def whoami(how: Showing) -> None:
    """Show the one in PLANEYARD_TOKEN."""
    show(call("GET", "/api-keys/self"), _COLUMNS, how.output)


@command.command()
@click.argument("key")
@_project_option
@changing
def revoke(key: str, project: str | None, how: Changing) -> None:
    """Make one stop working."""
    show(call("DELETE", _path(key, project), dryRun=how.dry_run), _COLUMNS, how.output)


def _path(key: str, project: str | None) -> str:
    if key and not is_id(key):
        named = items_of("/api-keys", name=key, project=project)
        key = only([one for one in named if one["state"] != "revoked"], "API key", key)["id"]
    return path_to("api-keys", key)

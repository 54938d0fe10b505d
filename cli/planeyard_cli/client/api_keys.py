from typing import Annotated, Literal

import typer

from planeyard_cli.client.finding import is_id, only
from planeyard_cli.client.options import Changing, Project, Showing, Ttl, verb
from planeyard_cli.client.output import show, show_all
from planeyard_cli.client.rest import call, items_of, path_to

app = typer.Typer(help="Keys for this API.", no_args_is_help=True)

_COLUMNS = {"NAME": "name", "ROLE": "role", "PROJECT": "project", "STATE": "state", "EXPIRES": "expiresAt", "ID": "id"}

_Key = Annotated[str, typer.Argument(help="Its name or its id.")]


@verb(app)
def create(
    name: str,
    role: Annotated[Literal["admin", "member", "viewer"], typer.Option()],
    how: Changing,
    project: Project = None,
    ttl: Ttl = None,
    requests_per_minute: int | None = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    body = {"name": name, "role": role, "project": project, "ttlSeconds": ttl, "requestsPerMinute": requests_per_minute}
    issued = call("POST", "/api-keys", body, dryRun=how.dry_run)
    if how.output == "table" and not how.dry_run:
        print(issued["key"])
    else:
        show(issued, _COLUMNS, how.output)


@verb(app, "list")
def list_keys(how: Showing, project: Project = None) -> None:
    """List them."""
    show_all(items_of("/api-keys", project=project), _COLUMNS, how.output)


@verb(app)
def get(key: _Key, how: Showing, project: Project = None) -> None:
    """Show one."""
    show(call("GET", _path(key, project)), _COLUMNS, how.output)


@verb(app)
def whoami(how: Showing) -> None:
    """Show the one in PLANEYARD_TOKEN."""
    show(call("GET", "/api-keys/self"), _COLUMNS, how.output)


@verb(app)
def revoke(key: _Key, how: Changing, project: Project = None) -> None:
    """Make one stop working."""
    show(call("DELETE", _path(key, project), dryRun=how.dry_run), _COLUMNS, how.output)


def _path(key: str, project: str | None) -> str:
    if key and not is_id(key):
        named = items_of("/api-keys", name=key, project=project)
        key = only([one for one in named if one["state"] != "revoked"], "API key", key)["id"]
    return path_to("api-keys", key)

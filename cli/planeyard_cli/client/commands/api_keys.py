from typing import Literal

import click

from planeyard_cli.client.impact import write
from planeyard_cli.client.lookup import exactly_one, is_id
from planeyard_cli.client.options import ChangeOptions, OutputOptions, change_options, output_options, ttl_option
from planeyard_cli.client.output import print_stderr, show, show_all, warn
from planeyard_cli.client.rest import Json, call, items_of, path_to

command = click.Group("api-keys", help="Keys for this API.")

_COLUMNS = {"NAME": "name", "ROLE": "role", "PROJECT": "project", "STATE": "state", "EXPIRES": "expiresAt", "ID": "id"}

# This option ignores PLANEYARD_PROJECT, since an admin's key has no project.
_project_option = click.option("--project", "-p", help="The project's name.")


@command.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["admin", "member", "viewer"]), required=True)
@_project_option
@ttl_option
@click.option("--requests-per-minute", type=int)
@change_options
def create(
    name: str,
    role: Literal["admin", "member", "viewer"],
    project: str | None,
    ttl: int | None,
    requests_per_minute: int | None,
    options: ChangeOptions,
) -> None:
    """Print a new key. It cannot be shown again."""
    body = {"name": name, "role": role, "project": project, "ttlSeconds": ttl, "requestsPerMinute": requests_per_minute}
    issued = write("POST", "/api-keys", body, options)
    if options.output == "table" and not options.dry_run:
        print(issued["key"])
        reach = f"the project {issued['project']}" if issued["project"] else "every project"
        print_stderr(f"This key has the role {role} in {reach}, until {issued['expiresAt'] or 'it is revoked'}.")
    else:
        show(issued, _COLUMNS, options.output)


@command.command("list")
@_project_option
@output_options
def list_keys(project: str | None, options: OutputOptions) -> None:
    """List them."""
    show_all(items_of("/api-keys", project=project), _COLUMNS, options.output)


@command.command()
@click.argument("key")
@_project_option
@output_options
def get(key: str, project: str | None, options: OutputOptions) -> None:
    """Show one."""
    show(call("GET", _path(key, project)), _COLUMNS, options.output)


@command.command()
@output_options
def whoami(options: OutputOptions) -> None:
    """Show the one in PLANEYARD_TOKEN."""
    show(call("GET", "/api-keys/self"), _COLUMNS, options.output)


@command.command()
@click.argument("key")
@_project_option
@click.option("--cascade", is_flag=True, help="Also the credentials, join tokens and keys that it has issued.")
@change_options
def revoke(key: str, project: str | None, cascade: bool, options: ChangeOptions) -> None:
    """Make one stop working."""
    path = _path(key, project, also_revoked=cascade)
    _warn_of_lockout(call("GET", path), cascade)
    show(write("DELETE", path, None, options, {"cascade": cascade}), _COLUMNS, options.output)


def _warn_of_lockout(key: Json, cascade: bool) -> None:
    """This comes before the revocation, since afterwards the caller may be unable to list the keys."""
    if key["role"] != "admin":
        return
    working = (one for one in items_of("/api-keys") if (one["role"], one["state"]) == ("admin", "active"))
    way_back = "`planeyard admin create-key NAME`, run beside a worker, makes a new one."
    if all(one["id"] == key["id"] for one in working):
        warn(f"{key['name']} is the last admin key that works. Without it, only {way_back}")
    elif cascade:
        warn(f"The cascade includes the admin keys that {key['name']} has made. If none is left, {way_back}")


def _path(key: str, project: str | None, *, also_revoked: bool = False) -> str:
    if key and not is_id(key):
        named = items_of("/api-keys", name=key, project=project)
        key = exactly_one([one for one in named if also_revoked or one["state"] != "revoked"], "API key", key)["id"]
    return path_to("api-keys", key)

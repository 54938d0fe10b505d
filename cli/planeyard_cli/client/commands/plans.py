import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.impact import write
from planeyard_cli.client.options import ChangeOptions, change_options, read_file
from planeyard_cli.client.output import NOT_STORED, show_all
from planeyard_cli.client.resources import resource
from planeyard_cli.client.rest import Json, call, path_to

command = resource(
    "plans",
    "What is for sale.",
    {
        "DEFAULT": "default",
        "PRIVATE": "private",
        "STORAGE": "storageQuota",
        "POOL": "warmPool",
        "WARM": "warmReady",
        "DESCRIPTION": "description",
    },
)

_COLUMNS = {"NAME": "name", "MODE": "mode"}


@command.command()
@click.argument("plan")
@click.argument("name")
@click.option("--file", "-f", required=True, help="Kubernetes objects as YAML or JSON; - is standard input.")
@click.option("--mode", type=click.Choice(["heal", "once"]), help="Unless given, as it was, or else heal.")
@change_options
def set_manifest(plan: str, name: str, file: str, mode: str | None, options: ChangeOptions) -> None:
    """Add or replace a manifest that is applied inside its tenants."""
    from planeyard_core.models.documents import decode_text

    _patch_manifests(
        plan, {name: {"content": decode_text(read_file(file), file), **({"mode": mode} if mode else {})}}, options
    )


@command.command()
@click.argument("plan")
@click.argument("name")
@change_options
def remove_manifest(plan: str, name: str, options: ChangeOptions) -> None:
    """Take a manifest out. A refresh of a tenant then prunes its objects."""
    if name not in call("GET", path_to("plans", plan))["manifests"]:
        raise CommandError(Exit.NOT_FOUND, f"The plan has no manifest named '{name}'.")
    _patch_manifests(plan, {name: None}, options)


def _patch_manifests(plan: str, patch: Json, options: ChangeOptions) -> None:
    changed = write("PATCH", path_to("plans", plan), {"manifests": patch}, options)
    columns = {**_COLUMNS, **NOT_STORED} if options.dry_run else _COLUMNS
    show_all(({"name": name} | one for name, one in changed["manifests"].items()), columns, options.output)

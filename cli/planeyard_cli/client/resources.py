"""Builds the verbs create, list, get, update and delete for a resource that is found by its name."""

from collections.abc import Callable

import click

from planeyard_cli.client.impact import write, write_after_preview
from planeyard_cli.client.options import (
    ChangeOptions,
    Fields,
    OutputOptions,
    change_options,
    confirm,
    field_options,
    name_argument,
    output_options,
    will_ask,
    without_same,
    yes_option,
)
from planeyard_cli.client.output import Columns, show, show_all
from planeyard_cli.client.rest import Json, call, items_of, path_to


def resource(
    collection: str,
    summary: str,
    own_columns: Columns,
    wait_until_ready: Callable[[Json], Json] = dict,
    *,
    previews_updates: bool = False,
) -> click.Group:
    """`wait_until_ready` is called after a create or an update, and returns the resource to print.

    `previews_updates` is for a resource whose changes reach running tenants.
    """
    app, columns = click.Group(collection, help=summary), {"NAME": "name", **own_columns}

    def show_changed(item: Json, options: ChangeOptions) -> None:
        secret = {"SECRET": "secret"} if "secret" in item else {}
        show(item if options.dry_run else wait_until_ready(item), columns | secret, options.output)

    @app.command(help="Create one from the fields given, which can include its NAME.")
    @name_argument
    @field_options
    @change_options
    def create(name: str | None, fields: Fields, options: ChangeOptions) -> None:
        show_changed(write("POST", f"/{collection}", fields.named_body(name), options), options)

    @app.command("list", help="List them.")
    @output_options
    def list_all(options: OutputOptions) -> None:
        show_all(items_of(f"/{collection}"), columns, options.output)

    @app.command(help="Show one.")
    @click.argument("name")
    @output_options
    def get(name: str, options: OutputOptions) -> None:
        show(call("GET", path_to(collection, name)), columns, options.output)

    @app.command(help="Apply the fields given as a merge patch.")
    @click.argument("name")
    @field_options
    @change_options
    def update(name: str, fields: Fields, options: ChangeOptions) -> None:
        send = write_after_preview if previews_updates else write
        path = path_to(collection, name)
        show_changed(send("PATCH", path, without_own_name(fields.body(), path), options), options)

    @app.command(help="Delete one.")
    @click.argument("name")
    @yes_option
    @change_options
    def delete(name: str, yes: bool, options: ChangeOptions) -> None:
        if will_ask(options, yes):
            found = call("GET", path_to(collection, name))
            confirm(f"Delete the {collection.removesuffix('s')} {found['name']}?", options, yes)
        show(write("DELETE", path_to(collection, name), None, options), columns, options.output)

    return app


def without_own_name(patch: Json, path: str) -> Json:
    """The path may have the resource's id, so its name is looked up."""
    return without_same(patch, name=call("GET", path)["name"]) if "name" in patch else patch

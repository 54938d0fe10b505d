"""The five verbs that the provider's resources share."""

from collections.abc import Callable

import click

from planeyard_cli.client.options import Changing, Fields, Showing, changing, confirm, showing, takes_fields, yes_option
from planeyard_cli.client.output import Columns, show, show_all
from planeyard_cli.client.rest import Json, call, items_of, path_to


def resource(collection: str, summary: str, own: Columns, settle: Callable[[Json], Json] = dict) -> click.Group:
    """`settle` waits for a change to take effect."""
    app, columns = click.Group(collection, help=summary), {"NAME": "name", **own}

    def show_changed(item: Json, how: Changing) -> None:
        secret = {"SECRET": "secret"} if "secret" in item else {}
        show(item if how.dry_run else settle(item), columns | secret, how.output)

    @app.command(help="Create one from the fields given.")
    @click.argument("name")
    @takes_fields
    @changing
    def create(name: str, fields: Fields, how: Changing) -> None:
        show_changed(call("POST", f"/{collection}", fields.body({"name": name}), dryRun=how.dry_run), how)

    @app.command("list", help="List them.")
    @showing
    def list_all(how: Showing) -> None:
        show_all(items_of(f"/{collection}"), columns, how.output)

    @app.command(help="Show one.")
    @click.argument("name")
    @showing
    def get(name: str, how: Showing) -> None:
        show(call("GET", path_to(collection, name)), columns, how.output)

    @app.command(help="Apply the fields given as a merge patch.")
    @click.argument("name")
    @takes_fields
    @changing
    def update(name: str, fields: Fields, how: Changing) -> None:
        show_changed(call("PATCH", path_to(collection, name), fields.body(), dryRun=how.dry_run), how)

    @app.command(help="Delete one.")
    @click.argument("name")
    @yes_option
    @changing
    def delete(name: str, yes: bool, how: Changing) -> None:
        confirm(f"Delete {name}?", how, yes)
        show(call("DELETE", path_to(collection, name), dryRun=how.dry_run), columns, how.output)

    return app

import click

from planeyard_cli.client.operations import follow
from planeyard_cli.client.options import Showing, showing, timeout_option
from planeyard_cli.client.output import show
from planeyard_cli.client.rest import call, path_to

command = click.Group("operations", help="Changes on their way to taking effect.")

_COLUMNS = {"ID": "id", "KIND": "kind", "STATE": "state", "STAGE": "stage", "ERROR": "error.message"}


@command.command()
@click.argument("operation", metavar="ID")
@showing
def get(operation: str, how: Showing) -> None:
    """Show one."""
    show(call("GET", path_to("operations", operation)), _COLUMNS, how.output)


@command.command()
@click.argument("operation", metavar="ID")
@timeout_option
@showing
def wait(operation: str, timeout: float, how: Showing) -> None:
    """Follow one until it ends."""
    show(follow(operation, timeout), _COLUMNS, how.output)

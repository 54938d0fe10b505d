import click

from planeyard_cli.client.operations import follow
from planeyard_cli.client.options import OutputOptions, output_options, timeout_option
from planeyard_cli.client.output import show
from planeyard_cli.client.rest import call, path_to

command = click.Group("operations", help="Changes on their way to taking effect.")

_COLUMNS = {"ID": "id", "KIND": "kind", "STATE": "state", "STAGE": "stage", "ERROR": "error.message"}


@command.command()
@click.argument("operation", metavar="ID")
@output_options
def get(operation: str, options: OutputOptions) -> None:
    """Show one."""
    show(call("GET", path_to("operations", operation)), _COLUMNS, options.output)


@command.command()
@click.argument("operation", metavar="ID")
@timeout_option
@output_options
def wait(operation: str, timeout: float, options: OutputOptions) -> None:
    """Follow one until it ends."""
    show(follow(operation, timeout), _COLUMNS, options.output)

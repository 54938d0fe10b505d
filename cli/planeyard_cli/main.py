import sys
from io import TextIOWrapper

import click

from planeyard_cli import admin, sandbox, serve
from planeyard_cli.client import commands
from planeyard_cli.client.errors import CommandError
from planeyard_cli.client.output import print_stderr
from planeyard_core.discovery import modules_in
from planeyard_core.errors import PlaneyardError


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes verbs, options and tenants."""
    from click.shell_completion import shell_complete

    shell_complete(app, {}, "planeyard", "_PLANEYARD_COMPLETE", f"{shell}_source")


_LOCAL_COMMANDS = [sandbox.up, sandbox.down, sandbox.env, sandbox.app, serve.app, admin.app, completion]
_CLIENT_COMMANDS: list[click.Command] = [module.command for module in modules_in(commands)]
app = click.Group(
    commands=[*_LOCAL_COMMANDS, *_CLIENT_COMMANDS],
    help="Kubernetes control planes as a service.",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 120},
)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="planeyard")
    except CommandError as error:
        for line in error.lines:
            print_stderr(f"error: {line}")
        sys.exit(error.code)
    except PlaneyardError as error:
        lines = [f"{field}: {message}" for field, message in error.errors] or [error.message]
        sys.exit("\n".join(f"error: {line}" for line in lines))

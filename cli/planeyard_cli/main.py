import sys

import typer

from planeyard_cli import admin, sandbox, serve
from planeyard_core.errors import PlaneyardError

app = typer.Typer(help="Kubernetes control planes as a service.", no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(sandbox.up)
app.command()(sandbox.down)
app.command()(sandbox.env)
app.add_typer(sandbox.app, name="sandbox")
app.add_typer(serve.app, name="serve")
app.add_typer(admin.app, name="admin")


def main() -> None:
    try:
        app(prog_name="planeyard")
    except PlaneyardError as error:
        lines = [f"{field}: {message}" for field, message in error.errors] or [error.message]
        sys.exit("\n".join(f"error: {line}" for line in lines))

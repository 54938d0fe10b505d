import sys

import typer

from planeyard_cli import admin, sandbox, serve
from planeyard_cli.client import api_keys, apply, backups, grants, history, operations, resources, tenants, webhooks
from planeyard_cli.client.failures import CommandError
from planeyard_cli.client.options import verb
from planeyard_cli.client.output import tell
from planeyard_core.errors import PlaneyardError

app = typer.Typer(help="Kubernetes control planes as a service.", no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(sandbox.up)
app.command()(sandbox.down)
app.command()(sandbox.env)
verb(app)(apply.apply)
verb(app)(history.usage)
_GROUPS = {
    "tenants": tenants.app,
    "credentials": grants.credentials,
    "join-tokens": grants.join_tokens,
    "backups": backups.app,
    "operations": operations.app,
    "projects": resources.projects,
    "api-keys": api_keys.app,
    "plans": resources.plans,
    "versions": resources.versions,
    "datastores": resources.datastores,
    "events": history.events,
    "webhooks": webhooks.app,
    "sandbox": sandbox.app,
    "serve": serve.app,
    "admin": admin.app,
}


def main() -> None:
    # Building every verb would take longer than most calls do.
    named = [name for name in sys.argv[1:2] if name in _GROUPS]
    for name in named or _GROUPS:
        app.add_typer(_GROUPS[name], name=name)
    try:
        app(prog_name="planeyard")
    except CommandError as error:
        for line in error.lines:
            tell(f"error: {line}")
        sys.exit(error.code)
    except PlaneyardError as error:
        lines = [f"{field}: {message}" for field, message in error.errors] or [error.message]
        sys.exit("\n".join(f"error: {line}" for line in lines))

import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.options import Fields, WaitOptions, field_options, restart_option, wait_options, yes_option
from planeyard_cli.client.pace import Pace, pace_options
from planeyard_cli.client.resources import resource
from planeyard_cli.client.rest import Json, call, path_to
from planeyard_cli.client.rollouts import start_rollout


def _wait_until_ready(store: Json) -> Json:
    store = call("GET", path_to("datastores", store["id"]), wait=60)
    if not store["status"]["ready"]:
        cause = store["status"]["conditions"][0]
        raise CommandError(Exit.FAILED, f"It is stored, and not ready: {cause['message']} ({cause['reason']})")
    return store


command = resource(
    "datastores",
    "Where tenants' objects are kept.",
    {
        "DRIVER": "spec.driver",
        "READY": "status.ready",
        "TENANTS": "status.tenants",
        "BYTES": "status.sizeBytes",
        "LIMIT": "status.limitBytes",
    },
    _wait_until_ready,
    previews_updates=True,
)


@command.command()
@click.argument("name")
@click.option("--to", metavar="DATASTORE", help="Unless given, the best of each plan's datastores.")
@restart_option
@pace_options
@field_options
@yes_option
@wait_options
def drain(
    name: str, to: str | None, accept_client_restart: bool, pace: Pace, fields: Fields, yes: bool, options: WaitOptions
) -> None:
    """Cordon one, and move its tenants with a rollout."""
    body = fields.body({"dataStore": to, "acceptClientRestart": accept_client_restart or None} | pace.fields())
    start_rollout(path_to("datastores", name, "drain"), body, f"Drain the datastore {name}", yes, options)

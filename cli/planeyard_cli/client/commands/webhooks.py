from typing import Literal

import click

from planeyard_cli.client.options import Changing, Showing, changing, showing
from planeyard_cli.client.output import show, show_all
from planeyard_cli.client.resources import resource
from planeyard_cli.client.rest import call, items_of, path_to

command = resource(
    "webhooks",
    "Receivers of events.",
    {"URL": "url", "TYPES": "eventTypes", "PAUSED": "paused", "FAILING SINCE": "failingSince"},
)

_DELIVERY = {"ID": "id", "TYPE": "eventType", "STATE": "state", "NEXT": "nextAttemptAt", "LAST ERROR": "attempts.error"}


@command.command()
@click.argument("name")
@changing
def rotate(name: str, how: Changing) -> None:
    """Make a new secret. The old one signs too, for 24 hours."""
    webhook = call("POST", path_to("webhooks", name, "rotate"), dryRun=how.dry_run)
    show(webhook, {"NAME": "name", "SECRET": "secret"}, how.output)


@command.command()
@click.argument("name")
@click.option("--state", type=click.Choice(["pending", "succeeded", "failed"]))
@showing
def deliveries(name: str, state: Literal["pending", "succeeded", "failed"] | None, how: Showing) -> None:
    """List what it has been sent."""
    show_all(items_of(path_to("webhooks", name, "deliveries"), state=state), _DELIVERY, how.output)


@command.command()
@click.argument("name")
@click.argument("delivery", metavar="ID")
@changing
def redeliver(name: str, delivery: str, how: Changing) -> None:
    """Send one again."""
    path = path_to("webhooks", name, "deliveries", delivery, "redeliver")
    show(call("POST", path, dryRun=how.dry_run), _DELIVERY, how.output)

from typing import Literal

import click

from planeyard_cli.client.impact import write
from planeyard_cli.client.options import ChangeOptions, OutputOptions, change_options, output_options
from planeyard_cli.client.output import show, show_all
from planeyard_cli.client.resources import resource
from planeyard_cli.client.rest import items_of, path_to

command = resource(
    "webhooks",
    "Receivers of events.",
    {"URL": "url", "TYPES": "eventTypes", "PAUSED": "paused", "FAILING SINCE": "failingSince"},
)

_DELIVERY = {
    "ID": "id",
    "TYPE": "eventType",
    "PROJECT": "event.project",
    "TENANT": "event.data.tenantName",
    "STATE": "state",
    "NEXT": "nextAttemptAt",
    "LAST ERROR": "attempts.error",
}


@command.command()
@click.argument("name")
@change_options
def rotate(name: str, options: ChangeOptions) -> None:
    """Make a new secret. The old one signs too, for 24 hours."""
    webhook = write("POST", path_to("webhooks", name, "rotate"), None, options)
    show(webhook, {"NAME": "name", "SECRET": "secret"}, options.output)


@command.command()
@click.argument("name")
@click.option("--state", type=click.Choice(["pending", "succeeded", "failed"]))
@output_options
def deliveries(name: str, state: Literal["pending", "succeeded", "failed"] | None, options: OutputOptions) -> None:
    """List what it has been sent."""
    show_all(items_of(path_to("webhooks", name, "deliveries"), state=state), _DELIVERY, options.output)


@command.command()
@click.argument("name")
@click.argument("delivery", metavar="ID")
@change_options
def redeliver(name: str, delivery: str, options: ChangeOptions) -> None:
    """Send one again."""
    path = path_to("webhooks", name, "deliveries", delivery, "redeliver")
    show(write("POST", path, None, options), _DELIVERY, options.output)

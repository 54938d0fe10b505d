from typing import Annotated, Literal

import typer

from planeyard_cli.client.options import Changing, Showing, verb
from planeyard_cli.client.output import show, show_all
from planeyard_cli.client.resources import Named, resource
from planeyard_cli.client.rest import call, items_of, path_to

app = resource(
    "webhooks",
    "Receivers of events.",
    {"URL": "url", "TYPES": "eventTypes", "PAUSED": "paused", "FAILING SINCE": "failingSince"},
)

_DELIVERY = {"ID": "id", "TYPE": "eventType", "STATE": "state", "NEXT": "nextAttemptAt", "LAST ERROR": "attempts.error"}


@verb(app)
def rotate(name: Named, how: Changing) -> None:
    """Make a new secret. The old one signs too, for 24 hours."""
    webhook = call("POST", path_to("webhooks", name, "rotate"), dryRun=how.dry_run)
    show(webhook, {"NAME": "name", "SECRET": "secret"}, how.output)


@verb(app)
def deliveries(name: Named, how: Showing, state: Literal["pending", "succeeded", "failed"] | None = None) -> None:
    """List what it has been sent."""
    show_all(items_of(path_to("webhooks", name, "deliveries"), state=state), _DELIVERY, how.output)


@verb(app)
def redeliver(name: Named, delivery: Annotated[str, typer.Argument(metavar="ID")], how: Changing) -> None:
    """Send one again."""
    path = path_to("webhooks", name, "deliveries", delivery, "redeliver")
    show(call("POST", path, dryRun=how.dry_run), _DELIVERY, how.output)

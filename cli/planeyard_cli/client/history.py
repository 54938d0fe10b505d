"""Events and usage."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import click

from planeyard_cli.client.failures import CommandError, Exit
from planeyard_cli.client.finding import id_of, tenant_option
from planeyard_cli.client.options import Showing, bundle, project_option, showing
from planeyard_cli.client.output import cells, dump, show_all, tell
from planeyard_cli.client.rest import Json, call, items_of, send, text_of

events = click.Group(help="Who did what, and what happened.")

_EVENT = {
    "CURSOR": "cursor",
    "TIME": "timestamp",
    "TYPE": "type",
    "BY": "actor.keyName",
    "PROJECT": "project",
    "DATA": "data",
}
_USAGE = {
    "PROJECT": "project",
    "TENANT": "tenantName",
    "PLAN": "plan",
    "READY": "readySeconds",
    "ASLEEP": "asleepSeconds",
    "UNAVAILABLE": "unavailableSeconds",
    "FAULT": "faultSeconds",
    "REPLICA SECONDS": "replicaSeconds",
    "DELETED": "deleted",
    "FINAL": "final",
}


@dataclass
class _Filters:
    cursor: str | None
    project: str | None
    tenant: str | None
    kind: str | None

    def query(self) -> Json:
        tenant_id = id_of(self.tenant, self.project)
        return {"cursor": self.cursor, "project": self.project, "tenantId": tenant_id, "type": self.kind}


_takes_filters = bundle(
    "filters",
    _Filters,
    click.option("--cursor", help="Start after this event."),
    project_option,
    tenant_option,
    click.option("--type", "kind", help="Such as operation.failed or 'tenant.*'."),
)


@events.command("list")
@_takes_filters
@showing
def list_events(filters: _Filters, how: Showing) -> None:
    """List them, oldest first."""
    query, found, has_more = filters.query(), [], True
    while has_more:
        page = call("GET", "/events", pageSize=500, **query)
        found += page["items"]
        query["cursor"], has_more = page["nextCursor"], page["hasMore"]
    show_all(found, _EVENT, how.output)


@events.command()
@_takes_filters
@showing
def watch(filters: _Filters, how: Showing) -> None:
    """Print them as they come. As JSON, each is one line."""
    for event in _stream(filters.query() | {"cursor": filters.cursor or "now"}):
        if how.output == "yaml":
            print("---")
            dump(event, "yaml")
        else:
            print(json.dumps(event) if how.output == "json" else "   ".join(cells(event, _EVENT)))
        sys.stdout.flush()


def _stream(query: Json) -> Iterator[Json]:
    """Once it has begun, it outlasts a restart of the API."""
    from urllib3.exceptions import HTTPError

    has_begun = False
    while True:
        try:
            with suppress(HTTPError):
                answer, has_begun = send("GET", "/events", None, query, stream=True), True
                for line in answer:
                    field, _, value = line.decode().rstrip("\r\n").partition(": ")
                    if field == "data" and line.endswith(b"\n"):
                        yield (event := json.loads(value))
                        query["cursor"] = event["cursor"]
                    elif field == "id" and line.endswith(b"\n"):
                        query["cursor"] = value
        except CommandError as error:
            if not has_begun or error.code != Exit.UNAVAILABLE:
                raise
        tell("The stream has ended. Connecting again.")
        time.sleep(1)


@click.command()
@click.option("--start", help="A date or a time. Unless given, the start of this month.")
@click.option("--end", help="Not included. Unless given, now.")
@project_option
@tenant_option
@click.option("--output", "-o", type=click.Choice(["table", "json", "yaml", "csv"]), default="table")
def usage(
    start: str | None,
    end: str | None,
    project: str | None,
    tenant: str | None,
    output: Literal["table", "json", "yaml", "csv"],
) -> None:
    """Seconds ready, asleep and unavailable, for each tenant and plan."""
    query = {"start": start, "end": end, "project": project, "tenantId": id_of(tenant, project)}
    if output == "csv":
        print(text_of("/usage", format="csv", **query), end="")
    else:
        show_all(items_of("/usage", **query), _USAGE, output)

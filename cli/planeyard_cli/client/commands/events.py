import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.lookup import id_of, tenant_option
from planeyard_cli.client.options import OutputOptions, option_group, output_options, project_option
from planeyard_cli.client.output import cells, dump, print_stderr, show_all
from planeyard_cli.client.rest import Json, call, send

command = click.Group("events", help="Who did what, and what happened.")

_COLUMNS = {
    "CURSOR": "cursor",
    "TIME": "timestamp",
    "TYPE": "type",
    "BY": "actor.keyName",
    "PROJECT": "project",
    "DATA": "data",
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


_filter_options = option_group(
    "filters",
    _Filters,
    click.option("--cursor", help="Start after this event."),
    project_option,
    tenant_option,
    click.option("--type", "kind", help="Such as operation.failed or 'tenant.*'."),
)


@command.command("list")
@_filter_options
@output_options
def list_events(filters: _Filters, options: OutputOptions) -> None:
    """List them, oldest first."""
    query, found, has_more = filters.query(), [], True
    while has_more:
        page = call("GET", "/events", pageSize=500, **query)
        found += page["items"]
        query["cursor"], has_more = page["nextCursor"], page["hasMore"]
    show_all(found, _COLUMNS, options.output)


@command.command()
@_filter_options
@output_options
def watch(filters: _Filters, options: OutputOptions) -> None:
    """Print them as they come. As JSON, each is one line."""
    for event in _stream(filters.query() | {"cursor": filters.cursor or "now"}):
        if options.output == "yaml":
            print("---")
            dump(event, "yaml")
        else:
            print(json.dumps(event) if options.output == "json" else "   ".join(cells(event, _COLUMNS)))
        sys.stdout.flush()


def _stream(query: Json) -> Iterator[Json]:
    """Once it has connected, it reconnects from its cursor, and so survives a restart of the API."""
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
        print_stderr("The stream has ended. Connecting again.")
        time.sleep(1)

"""Many verbs share these options. A group of them reaches a verb as one dataclass."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.output import OutputFormat
from planeyard_cli.client.rest import Json
from planeyard_core.errors import InvalidError
from planeyard_core.models.merge import nested

Callback = Callable[..., None]


@dataclass
class OutputOptions:
    output: OutputFormat


@dataclass
class ChangeOptions(OutputOptions):
    dry_run: bool


@dataclass
class WaitOptions(ChangeOptions):
    wait: bool
    timeout: float


@dataclass
class Fields:
    file: str | None = None
    assignments: Iterable[str] = ()

    def body(self, flags: Json | None = None) -> Json:
        """Lays the flags and then --set over the file. `flags` has dotted paths as keys, and None means not given."""
        body = object_in(self.file) if self.file else {}
        given = [(path, value) for path, value in (flags or {}).items() if value is not None]
        for path, value in [*given, *((path, _value(text)) for path, text in pairs(self.assignments, "--set"))]:
            body = _overlay(body, nested(path, value))
        return body

    def named_body(self, name: str | None, flags: Json | None = None) -> Json:
        """Returns the body of a creation, whose name can be an argument, one of its fields, or both."""
        body = self.body(flags)
        own = body.get("name")
        if name is None and own is None:
            advice = (
                "For a manifest, use `planeyard apply -f`" if "kind" in body else "Give NAME, or `name` in the file"
            )
            raise CommandError(Exit.INVALID, f"name: is missing. {advice}")
        # YAML reads a name of digits as a number.
        if name is not None and own is not None and str(own) != name:
            raise CommandError(Exit.INVALID, f"name: is '{own}' in the file or in --set, and '{name}' as an argument")
        return body if name is None else body | {"name": name}


def without_same(patch: Json, **present: object) -> Json:
    """Leaves out the fields that only say which resource is meant, so that the file of a creation can update it too."""
    return {field: value for field, value in patch.items() if field not in present or value != present[field]}


def option_group(name: str, kind: Any, *parameters: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """Makes a decorator that gives a verb the parameters, and hands it their values as one dataclass."""

    def decorate(callback: Callback) -> Callback:
        def with_group(**values: Any) -> None:
            group = kind(**{field.name: values.pop(field.name) for field in fields(kind)})
            callback(**values, **{name: group})

        decorated: Callback = wraps(callback)(with_group)
        for parameter in reversed(parameters):
            decorated = parameter(decorated)
        return decorated

    return decorate


name_argument = click.argument("name", required=False)
project_option = click.option("--project", "-p", envvar="PLANEYARD_PROJECT", help="The project's name.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal nothing is asked anyway.")
label_option = click.option("--label", "-l", "labels", multiple=True, metavar="KEY=VALUE")
restart_option = click.option("--accept-client-restart", is_flag=True, help="Even if kubelets will need a restart.")
endpoint_option = click.option(
    "--accept-new-endpoint", is_flag=True, help="Even if kubeconfigs and nodes will need a new endpoint."
)
ttl_option = click.option("--ttl", type=int, metavar="SECONDS", help="How long it lasts.")
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0),
    default=900,
    metavar="SECONDS",
    help="Then stop waiting. The operation goes on.",
)
_output = click.option("--output", "-o", type=click.Choice(["table", "json", "yaml"]), default="table")
_dry_run = click.option("--dry-run", is_flag=True, help="Run every check and store nothing.")
_wait = click.option("--wait/--no-wait", default=True, help="Follow the operation until it ends.")

output_options = option_group("options", OutputOptions, _output)
change_options = option_group("options", ChangeOptions, _output, _dry_run)
wait_options = option_group("options", WaitOptions, _output, _dry_run, _wait, timeout_option)
field_options = option_group(
    "fields",
    Fields,
    click.option("--file", "-f", help="The body as YAML or JSON; - is standard input."),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="PATH=VALUE",
        help="One field, such as quota.tenants=5. JSON, or else text.",
    ),
)


def pairs(texts: Iterable[str], flag: str) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in texts]
    if not all(key and equals for key, equals, _ in split):
        raise CommandError(Exit.INVALID, f"{flag}: must look like name=value")
    return [(key, value) for key, _, value in split]


def labels_in(texts: Iterable[str], flag: str = "--label") -> dict[str, str] | None:
    return dict(pairs(texts, flag)) or None


def set_project(body: Json, project: str | None) -> None:
    """Refuses another project than the body's, since the option may come from a forgotten variable."""
    if project and body.setdefault("project", project) != project:
        raise CommandError(
            Exit.INVALID, f"project: is '{body['project']}', and --project or PLANEYARD_PROJECT says '{project}'"
        )


def read_file(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise CommandError(Exit.INVALID, f"{name}: {error.strerror}") from None


def documents_in(name: str) -> list[Any]:
    from planeyard_core.models.documents import load_documents

    try:
        return load_documents(read_file(name), name)
    except InvalidError as error:
        raise CommandError(Exit.INVALID, error.message) from None


def will_ask(options: ChangeOptions, yes: bool) -> bool:
    return sys.stdin.isatty() and not (yes or options.dry_run)


def confirm(question: str, options: ChangeOptions, yes: bool) -> None:
    if will_ask(options, yes):
        click.confirm(question, abort=True, err=True)


def object_in(name: str) -> Json:
    documents = documents_in(name)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise CommandError(Exit.INVALID, f"{name}: must hold one object")
    return documents[0]


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _overlay(lower: Any, upper: Any) -> Any:
    """Unlike a merge it keeps nulls, which are for the server."""
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: _overlay(lower.get(key), value) for key, value in upper.items()}
